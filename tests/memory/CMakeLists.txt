xferkit_add_tests(memory
  allocators.cpp growth.cpp resources.cpp)
