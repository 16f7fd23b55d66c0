if(NOT TARGET xferkit::fortran)
  add_test(NAME fortran COMMAND ${CMAKE_COMMAND} -E echo "skipped: xferkit::fortran is not built")
  set_tests_properties(fortran PROPERTIES LABELS host SKIP_REGULAR_EXPRESSION "skipped: ")
  return()
endif()

# The checks are a Fortran program, which a Catch2 one starts so that gpu-check finds them.
xferkit_add_program(xferkit-fortran-checks checks.f90 LIBRARIES xferkit::fortran)
xferkit_add_program(xferkit-fortran-steps steps.f90 LIBRARIES xferkit::fortran)
xferkit_add_tests(fortran programs.cpp)
add_dependencies(test_fortran xferkit-fortran-checks xferkit-fortran-steps)
if(XFERKIT_BUILD_EXAMPLES)
  target_sources(test_fortran PRIVATE examples.cpp)
  add_dependencies(test_fortran example-fortran-saxpy example-fortran-sections)
endif()

add_test(NAME fortran.refused COMMAND ${CMAKE_COMMAND} -D COMPILER=${CMAKE_Fortran_COMPILER}
  -D MODULES=$<TARGET_PROPERTY:xferkit_fortran,Fortran_MODULE_DIRECTORY>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/refused.cmake)
set_tests_properties(fortran.refused PROPERTIES LABELS host)

if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/integer8)
  add_test(NAME fortran.integer8 WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/integer8
    COMMAND ${CMAKE_Fortran_COMPILER} -fsyntax-only -fdefault-integer-8
      ${PROJECT_SOURCE_DIR}/bindings/fortran/xferkit.f90)
  # Running it takes an offload compiler too.
  add_test(NAME fortran.openacc WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    COMMAND ${CMAKE_Fortran_COMPILER} -fsyntax-only -fopenacc -fcray-pointer
      -I$<TARGET_PROPERTY:xferkit_fortran,Fortran_MODULE_DIRECTORY>
      ${PROJECT_SOURCE_DIR}/examples/fortran/openacc.f90)
  set_tests_properties(fortran.integer8 fortran.openacc PROPERTIES LABELS host)
endif()
