xferkit_add_tests(memory
  allocators.cpp resources.cpp)
