xferkit_add_tests(platform
  idle_team.cpp machine.cpp threads.cpp)
