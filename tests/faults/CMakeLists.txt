xferkit_add_tests(faults machine.cpp sharing.cpp sweep.cpp)
