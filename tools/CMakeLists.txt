if(XFERKIT_BUILD_COMMAND OR XFERKIT_BUILD_BENCHMARKS OR XFERKIT_BUILD_TESTS)
  add_library(xferkit_workloads STATIC)
  xferkit_set_build_options(xferkit_workloads)
  target_link_libraries(xferkit_workloads PUBLIC xferkit_internals)
  add_subdirectory(workloads)
  add_subdirectory(doctor)
  xferkit_optimize_lightly(xferkit_doctor)
endif()

if(NOT XFERKIT_BUILD_COMMAND)
  return()
endif()

# Each subcommand has a folder, in which command.cpp reads its arguments.
set(subcommands bench cache compare doctor power report run tune)
list(TRANSFORM subcommands APPEND /command.cpp)
xferkit_add_program(xferkit_cli cli/documents.cpp cli/main.cpp ${subcommands}
  LIBRARIES xferkit_compare xferkit_doctor xferkit_microbench xferkit_power xferkit_run
            xferkit_tuning_internals xferkit_workloads xferkit_internals CLI11::CLI11)
set_target_properties(xferkit_cli PROPERTIES OUTPUT_NAME xferkit EXPORT_NAME command)
add_executable(xferkit::command ALIAS xferkit_cli)

foreach(folder report compare bench tune launch inject power preload run)
  add_subdirectory(${folder})
endforeach()
xferkit_optimize_lightly(
  xferkit_cli xferkit_compare xferkit_power xferkit_render xferkit_run xferkit_tuning)
if(TARGET xferkit_mpi)
  add_subdirectory(mpi_doctor)
  xferkit_optimize_lightly(xferkit_allocation)
endif()
