xferkit_add_tests(steps failures.cpp kernels.cu properties.cpp running.cpp)
