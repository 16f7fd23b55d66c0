target_sources(xferkit_test_support PRIVATE array.cpp devices.cpp kernels.cu process.cpp)
