xferkit_add_tests(workloads rounds.cpp run_cub.cpp thrust.cu workloads.cpp
  ${PROJECT_SOURCE_DIR}/bench/workloads/rounds.cpp
  LIBRARIES xferkit_workloads)
