xferkit_add_program(example-fortran-saxpy saxpy.f90 LIBRARIES xferkit::fortran example_launch_saxpy)
xferkit_add_program(example-fortran-sections sections.f90 LIBRARIES xferkit::fortran)
set_target_properties(example-fortran-saxpy PROPERTIES LINKER_LANGUAGE Fortran)
add_dependencies(xferkit_examples example-fortran-saxpy example-fortran-sections)
