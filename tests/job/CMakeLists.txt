xferkit_add_tests(job
  declarations.cpp model_refusals.cpp refusals.cpp)
