xferkit_add_program(example-mpi-halo halo.cu LIBRARIES xferkit::mpi)
