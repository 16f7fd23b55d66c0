# 01_whole_buffers.cu becomes the program example-01-whole-buffers, and so on.
add_custom_target(xferkit_examples)
foreach(source
    01_whole_buffers.cu 02_saxpy.cu 03_testing.cpp 04_reduce_append.cu 05_sparse_rows.cu
    06_thrust_cub.cu 07_submit.cu 08_own_policy.cu 09_contender.cu 10_heat.cu
    11_streams.cu 12_views.cu 13_time_steps.cu 14_keep_part.cu)
  cmake_path(GET source STEM name)
  string(REPLACE "_" "-" name example-${name})
  xferkit_add_program(${name} ${source})
  add_dependencies(xferkit_examples ${name})
endforeach()

if(TARGET xferkit::mpi)
  add_subdirectory(mpi)
endif()
if(xferkit_has_c)
  add_subdirectory(c)
endif()
if(TARGET xferkit::fortran)
  add_subdirectory(fortran)
endif()
