xferkit_add_tests(steps
  failures.cpp kernels.cu properties.cpp running.cpp scratch.cpp tuning.cpp workloads.cpp
  LIBRARIES xferkit_workloads)
xferkit_optimize_kernels(test_steps)
