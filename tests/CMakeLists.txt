# Tests are many and run briefly, so compile time matters more than their speed.
add_compile_options(
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<CONFIG:Debug>>>:-Og>
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Og>)
foreach(config RELEASE RELWITHDEBINFO)
  string(REGEX REPLACE "-O[23]" "" CMAKE_CUDA_FLAGS_${config} "${CMAKE_CUDA_FLAGS_${config}}")
endforeach()

# For the CUDA files whose loops stand in for kernels on the host device.
function(xferkit_optimize_kernels target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O2>)
endfunction()

# main(), and the shared code in support/.
add_library(xferkit_test_support STATIC main.cpp)
xferkit_set_build_options(xferkit_test_support)
xferkit_optimize_kernels(xferkit_test_support)
target_include_directories(xferkit_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xferkit_test_support PUBLIC xferkit_internals Catch2::Catch2)
xferkit_precompile(xferkit_test_support xferkit/xferkit.hpp catch2/catch_test_macros.hpp
  catch2/generators/catch_generators.hpp catch2/matchers/catch_matchers_string.hpp)

# Every test program, and only what those need.
add_custom_target(xferkit_tests)

# xferkit_add_tests(<area> <source>... [USES_COMMAND] [LIBRARIES <library>...])
#
# Builds the Catch2 program <build>/bin/tests/<area> (target test_<area>), and registers the CTest
# tests <area> and <area>.gpu. With USES_COMMAND, the environment variable XFERKIT_COMMAND holds the
# path of the xferkit command, and the area is left out of builds that have no command.
function(xferkit_add_tests area)
  cmake_parse_arguments(PARSE_ARGV 1 arg USES_COMMAND "" LIBRARIES)
  if(arg_USES_COMMAND AND NOT XFERKIT_BUILD_COMMAND)
    return()
  endif()

  set(target test_${area})
  xferkit_add_program(${target} ${arg_UNPARSED_ARGUMENTS}
    LIBRARIES xferkit_test_support ${arg_LIBRARIES})
  add_dependencies(xferkit_tests ${target})
  # Other libraries may bring flags that the precompiled headers were not built with.
  if(XFERKIT_PRECOMPILE_HEADERS AND NOT arg_LIBRARIES)
    target_precompile_headers(${target} REUSE_FROM xferkit_test_support)
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${area} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/tests)

  set(environment
    XFERKIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
    XFERKIT_READ_ONLY=1
    XFERKIT_MANAGED_LIMIT=1GiB)
  if(arg_USES_COMMAND)
    add_dependencies(${target} xferkit_cli)
    list(APPEND environment XFERKIT_COMMAND=$<TARGET_FILE:xferkit_cli>)
  endif()

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${area}-tests)
  file(GENERATE OUTPUT ${script}-$<CONFIG>.cmake CONTENT
    "include([=[${PROJECT_SOURCE_DIR}/cmake/register_tests.cmake]=])
xferkit_register_tests(${area} [=[$<TARGET_FILE:${target}>]=] [=[${environment}]=])\n")
  if(CMAKE_CONFIGURATION_TYPES)
    set(config "\${CTEST_CONFIGURATION_TYPE}")
  else()
    set(config ${CMAKE_BUILD_TYPE})
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script}-${config}.cmake)
endfunction()

set(XFERKIT_TEST_AREAS "" CACHE STRING "The folders of tests/ to build; all of them if empty")
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
  cmake_path(GET area PARENT_PATH area)
  cmake_path(GET area FILENAME name)
  if(NOT XFERKIT_TEST_AREAS OR name STREQUAL "support" OR name IN_LIST XFERKIT_TEST_AREAS)
    add_subdirectory(${area})
  endif()
endforeach()
