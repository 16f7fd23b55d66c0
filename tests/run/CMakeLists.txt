xferkit_add_tests(run
  ordering.cpp policies.cpp properties.cpp scenario.cpp streaming.cpp)
