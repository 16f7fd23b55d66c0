xferkit_add_tests(api
  declarations.cpp failures.cpp memory.cpp processes.cpp refusals.cpp resources.cpp streams.cpp
  tuning.cpp tuning_large.cpp)
