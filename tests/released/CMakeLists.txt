# Each folder here holds what users had with one release, and never changes. See docs/building.md.

xferkit_add_tests(released files.cpp texts.cpp USES_COMMAND)
if(TARGET test_released)
  target_compile_definitions(test_released PRIVATE XFERKIT_RELEASES="${CMAKE_CURRENT_SOURCE_DIR}")
endif()

# xferkit_add_released_program(<name> <source> <library>)
#
# It is built as a user would build it: without the project's warnings, and unseen by clang-tidy.
function(xferkit_add_released_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF CUDA_STANDARD 17)
  add_dependencies(xferkit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} --host)
  set_tests_properties(${name} PROPERTIES
    LABELS host TIMEOUT 120 ENVIRONMENT XFERKIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */plans.txt)
list(TRANSFORM releases REPLACE "/.*" "")
foreach(release IN LISTS releases)
  file(GLOB examples ${release}/examples/*.cpp ${release}/examples/*.cu)
  foreach(source IN LISTS examples)
    cmake_path(GET source STEM name)
    xferkit_add_released_program(released.${release}.${name} ${source} xferkit::xferkit)
  endforeach()

  if(XFERKIT_INSTALL AND XFERKIT_BUILD_COMMAND)
    add_test(NAME released.${release}.projects COMMAND ${CMAKE_COMMAND}
      -D BUILD_DIR=${PROJECT_BINARY_DIR} -D CONFIG=$<CONFIG>
      -D RELEASE=${CMAKE_CURRENT_SOURCE_DIR}/${release} -P ${CMAKE_CURRENT_SOURCE_DIR}/projects.cmake)
    set_tests_properties(released.${release}.projects PROPERTIES
      LABELS host TIMEOUT 600 RESOURCE_LOCK install)
  endif()

  # This one calls plain MPI_Init, and runs as a single rank.
  if(TARGET xferkit::mpi)
    xferkit_add_released_program(released.${release}.halo ${release}/mpi/halo.cu xferkit::mpi)
  endif()
endforeach()
