# Each folder holds files that a release wrote, and the latest also its programs. See CONTRIBUTING.md.
set(latest ${CMAKE_CURRENT_SOURCE_DIR}/92c1770)

xferkit_add_tests(released files.cpp texts.cpp USES_COMMAND)
if(TARGET test_released)
  target_compile_definitions(test_released PRIVATE XFERKIT_LATEST_RELEASE="${latest}")
endif()

# xferkit_add_released_program(<name> <source> <library>...)
#
# It is built as a user would build it: without the project's warnings, and unseen by clang-tidy.
function(xferkit_add_released_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF CUDA_STANDARD 17)
  add_dependencies(xferkit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} --host)
  set_tests_properties(${name} PROPERTIES
    LABELS host TIMEOUT 120 ENVIRONMENT XFERKIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

file(GLOB examples ${latest}/examples/*.cpp ${latest}/examples/*.cu)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  xferkit_add_released_program(released.${name} ${source} xferkit::xferkit)
endforeach()

# This one calls plain MPI_Init, and runs as a single rank.
if(TARGET xferkit::mpi)
  xferkit_add_released_program(released.halo ${latest}/mpi/halo.cu xferkit::mpi)
endif()

if(xferkit_has_c)
  add_library(released_kernel STATIC ${latest}/c/launch_saxpy.cu)
  target_link_libraries(released_kernel PRIVATE ${xferkit_cuda_runtime})
  set_target_properties(released_kernel PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  xferkit_add_released_program(released.c_copies ${latest}/c/copies.c xferkit::c)
  xferkit_add_released_program(released.c_saxpy ${latest}/c/saxpy.c xferkit::c released_kernel)
endif()

if(TARGET xferkit::fortran)
  foreach(name saxpy sections)
    xferkit_add_released_program(released.fortran_${name} ${latest}/fortran/${name}.f90
      xferkit::fortran released_kernel)
    set_target_properties(released.fortran_${name} PROPERTIES LINKER_LANGUAGE Fortran)
  endforeach()
endif()

if(XFERKIT_INSTALL AND XFERKIT_BUILD_COMMAND)
  add_test(NAME released.projects COMMAND ${CMAKE_COMMAND}
    -D BUILD_DIR=${PROJECT_BINARY_DIR} -D CONFIG=$<CONFIG>
    -D RELEASE=${latest} -P ${CMAKE_CURRENT_SOURCE_DIR}/projects.cmake)
  set_tests_properties(released.projects PROPERTIES LABELS host TIMEOUT 600 RESOURCE_LOCK install)
endif()
