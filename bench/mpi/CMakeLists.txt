xferkit_add_program(xferkit-mpi-bench picks.cpp LIBRARIES xferkit::mpi xferkit_workloads)
