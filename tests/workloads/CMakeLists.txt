xferkit_add_tests(workloads run_cub.cpp solver.cpp thrust.cu workloads.cpp LIBRARIES xferkit_workloads)
# At -Og, GCC suspects CUB's scan.
set_source_files_properties(thrust.cu PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-Wno-maybe-uninitialized>)
