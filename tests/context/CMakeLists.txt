xferkit_add_tests(context
  failures.cpp keep.cpp processes.cpp reentry.cpp streams.cpp submit.cpp)
