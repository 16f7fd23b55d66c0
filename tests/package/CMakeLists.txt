# Never built here: this target only lets scripts/lint see the consumer's source.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
xferkit_set_build_options(package_consumer)
target_link_libraries(package_consumer PRIVATE xferkit::xferkit)

set(users "")
foreach(library xferkit_c_static xferkit_mpi xferkit_tuning)
  if(TARGET ${library})
    list(APPEND users $<TARGET_OBJECTS:${library}>)
  endif()
endforeach()
add_test(NAME package.exports COMMAND ${CMAKE_COMMAND}
  "-DLIBRARY=$<TARGET_OBJECTS:xferkit>" "-DUSERS=${users}"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
set_tests_properties(package.exports PROPERTIES LABELS host)

if(XFERKIT_BUILD_COMMAND)
  add_test(NAME package.ptx COMMAND xferkit_cli doctor $<TARGET_FILE:xferkit>
    --arch sm_${xferkit_oldest_architecture})
  set_tests_properties(package.ptx PROPERTIES
    LABELS host PASS_REGULAR_EXPRESSION "holds [^\n]*compute_${xferkit_oldest_architecture}")
endif()

if(NOT XFERKIT_INSTALL)
  return()
endif()

# subproject.cmake builds the library again, so it is left to scripts/test-subproject.
set(ways installed pkg_config)
if(XFERKIT_BUILD_COMMAND AND PROJECT_IS_TOP_LEVEL)
  list(APPEND ways archive)
endif()
if(xferkit_has_c)
  list(APPEND ways bindings)
endif()
if(TARGET xferkit::fortran)
  set(fortran_compiler ${CMAKE_Fortran_COMPILER})
endif()

foreach(way IN LISTS ways)
  add_test(NAME package.${way} COMMAND ${CMAKE_COMMAND}
    -D BUILD_DIR=${PROJECT_BINARY_DIR} -D CONFIG=$<CONFIG>
    -D C_COMPILER=${CMAKE_C_COMPILER} -D FORTRAN_COMPILER=${fortran_compiler}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/${way}.cmake)
  # Each install writes a manifest into the build folder.
  set_tests_properties(package.${way} PROPERTIES
    LABELS host TIMEOUT 600 RESOURCE_LOCK install SKIP_REGULAR_EXPRESSION "skipped: ")
endforeach()
