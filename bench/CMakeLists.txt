add_subdirectory(targets)

xferkit_add_program(xferkit-workload-bench
  workloads/baselines.cpp
  workloads/chunked_problem.cpp
  workloads/contest.cpp
  workloads/copy_team.cpp
  workloads/main.cpp
  workloads/pipelines.cpp
  workloads/problem.cpp
  workloads/summary.cpp
  workloads/workspace.cpp
  LIBRARIES xferkit_harness xferkit_workloads)

if(TARGET xferkit::mpi)
  add_subdirectory(mpi)
endif()

xferkit_add_program(xferkit-gate-subject gate/subject.cpp
  LIBRARIES xferkit_tuning_internals xferkit_workloads)
