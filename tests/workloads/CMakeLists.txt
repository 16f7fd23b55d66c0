xferkit_add_tests(workloads run_cub.cpp thrust.cu workloads.cpp LIBRARIES xferkit_workloads)
