add_library(example_launch_saxpy STATIC launch_saxpy.cu)
xferkit_set_build_options(example_launch_saxpy)
target_link_libraries(example_launch_saxpy PRIVATE ${xferkit_cuda_runtime})

xferkit_add_program(example-c-saxpy saxpy.c LIBRARIES xferkit::c example_launch_saxpy)
xferkit_add_program(example-c-copies copies.c LIBRARIES xferkit::c)
add_dependencies(xferkit_examples example-c-saxpy example-c-copies)
