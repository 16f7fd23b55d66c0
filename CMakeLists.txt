cmake_minimum_required(VERSION 3.25...3.31)

file(STRINGS include/xferkit/version.hpp version_line REGEX "XFERKIT_VERSION_STRING")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(xferkit
  VERSION ${version}
  DESCRIPTION "Finds the fastest way to move a CUDA kernel's data between host and GPU"
  LANGUAGES CXX)

option(XFERKIT_BUILD_COMMAND "Build the xferkit command" ${PROJECT_IS_TOP_LEVEL})
option(XFERKIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(XFERKIT_BUILD_BENCHMARKS "Build the benchmark programs" ${PROJECT_IS_TOP_LEVEL})
option(XFERKIT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(XFERKIT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(XFERKIT_WARNINGS_AS_ERRORS "Fail on compiler warnings in xferkit's own code" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
include(cmake/cuda.cmake)
include(cmake/fetch.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
if(XFERKIT_INSTALL)
  include(cmake/install.cmake)
endif()
if(XFERKIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(XFERKIT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(XFERKIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
