xferkit_add_tests(workloads run_cub.cpp solver.cpp workloads.cpp LIBRARIES xferkit_workloads)
