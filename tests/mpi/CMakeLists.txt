if(NOT TARGET xferkit::mpi)
  add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "skipped, as this build has no MPI")
  set_tests_properties(mpi PROPERTIES LABELS host SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

xferkit_add_tests(mpi failures.cpp launch.cpp launches.cpp placement.cpp ranks.cpp tuning.cpp
  LIBRARIES xferkit_mpi_internals)
if(XFERKIT_BUILD_COMMAND)
  target_sources(test_mpi PRIVATE doctor.cpp)
  target_link_libraries(test_mpi PRIVATE xferkit_allocation)
endif()
foreach(program xferkit_cli example-mpi-halo xferkit-mpi-bench)
  if(TARGET ${program})
    add_dependencies(test_mpi ${program})
  endif()
endforeach()

if(XFERKIT_INSTALL)
  add_test(NAME package.mpi COMMAND ${CMAKE_COMMAND}
    -D BUILD_DIR=${PROJECT_BINARY_DIR} -D CONFIG=$<CONFIG>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/package.cmake)
  set_tests_properties(package.mpi PROPERTIES LABELS host TIMEOUT 600 RESOURCE_LOCK install)
endif()
