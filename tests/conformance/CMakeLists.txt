xferkit_add_tests(conformance chunks.cpp results.cpp suite.cpp)
