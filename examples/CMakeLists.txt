xferkit_add_program(example-01-saxpy 01_saxpy.cu LIBRARIES xferkit::xferkit)

if(TARGET xferkit::mpi)
  add_subdirectory(mpi)
endif()
