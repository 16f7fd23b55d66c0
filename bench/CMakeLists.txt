add_subdirectory(targets)

xferkit_add_program(xferkit-workload-bench
  workloads/baselines.cpp
  workloads/chunked_problem.cpp
  workloads/contest.cpp
  workloads/copy_team.cpp
  workloads/flags.cpp
  workloads/main.cpp
  workloads/pipelines.cpp
  workloads/problem.cpp
  workloads/rounds.cpp
  workloads/summary.cpp
  workloads/workspace.cpp
  LIBRARIES xferkit_workloads benchmark::benchmark)

if(TARGET xferkit::mpi)
  add_subdirectory(mpi)
endif()

if(TARGET xferkit::tuning)
  xferkit_add_program(xferkit-gate-subject gate/subject.cpp
    LIBRARIES xferkit_tuning_internals xferkit_workloads)
endif()
