xferkit_add_program(example-01-saxpy 01_saxpy.cu LIBRARIES xferkit::xferkit)
