xferkit_add_program(xferkit-target-bench
  copies.cpp
  experiment.cpp
  footprint.cpp
  main.cpp
  runs.cpp
  scoreboard.cpp
  searches.cpp
  timing.cpp
  LIBRARIES xferkit_workloads benchmark::benchmark)
