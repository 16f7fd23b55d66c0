add_library(xferkit_allocation STATIC outliers.cpp print.cpp)
xferkit_set_build_options(xferkit_allocation)
target_link_libraries(xferkit_allocation PUBLIC xferkit_doctor)

xferkit_add_program(xferkit-mpi-doctor main.cpp
  LIBRARIES xferkit_allocation xferkit_tuning_internals xferkit_mpi_internals)
add_dependencies(xferkit_cli xferkit-mpi-doctor)
