xferkit_add_tests(model
  copy.cpp keep.cpp kernels.cu policies.cpp properties.cpp refusals.cpp scenario.cpp streaming.cpp
  submit.cpp)
