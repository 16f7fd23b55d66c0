# The microbenchmarks behind `xferkit bench`.
add_library(xferkit_microbench STATIC
  allocations.cpp
  blocks.cpp
  cases.cpp
  crossovers.cpp
  gpu_rig.cpp
  host_copies.cpp
  kernels.cu
  migrations.cpp
  pattern.cpp
  transfers.cpp)
xferkit_set_build_options(xferkit_microbench)
target_link_libraries(xferkit_microbench PUBLIC xferkit_harness)
