xferkit_add_tests(platform
  machine.cpp threads.cpp)
