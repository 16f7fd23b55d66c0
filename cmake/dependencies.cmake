# Finds each dependency that this configuration needs, or else hands it to xferkit_fetch.
# None of them reaches a consumer of the installed package.

# Where scripts/install-deps puts the libraries that the system lacks.
cmake_path(SET local_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.deps/libraries)
list(APPEND CMAKE_PREFIX_PATH ${local_prefix})

# xferkit_require(<package> <oldest version> <target> <GitHub repository> <tag>)
macro(xferkit_require package version target repository tag)
  if(NOT TARGET ${target})
    find_package(${package} ${version} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    xferkit_fetch(${package} ${repository} ${tag})
  endif()
endmacro()

# xferkit_require_header(<name> <header> <GitHub repository> <tag> <the header's folder there>)
#
# Makes the target xferkit_<name>, for a library whose CMake package differs from system to system.
function(xferkit_require_header name header repository tag folder)
  string(TOUPPER XFERKIT_${name}_INCLUDE_DIR include_dir)
  find_path(${include_dir} ${header} PATH_SUFFIXES ${name})
  mark_as_advanced(${include_dir})
  if(NOT ${include_dir})
    xferkit_fetch(${name} ${repository} ${tag} SOURCE_SUBDIR ${folder})
    set(${include_dir} ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(xferkit_${name} INTERFACE IMPORTED)
  target_include_directories(xferkit_${name} INTERFACE ${${include_dir}})
endfunction()

xferkit_require(nlohmann_json 3.11 nlohmann_json::nlohmann_json nlohmann/json v3.12.0)
set(FMT_INSTALL OFF)
xferkit_require(fmt 11.1 fmt::fmt-header-only fmtlib/fmt 11.2.0)
xferkit_require_header(utf8cpp utf8.h nemtrif/utfcpp v4.0.6 source)
xferkit_require_header(xxhash xxhash.h Cyan4973/xxHash v0.8.3 .)
target_compile_definitions(xferkit_xxhash INTERFACE XXH_INLINE_ALL)

# The header-only libraries that all of xferkit's own code may use.
add_library(xferkit_dependencies INTERFACE IMPORTED)
target_link_libraries(xferkit_dependencies INTERFACE
  fmt::fmt-header-only nlohmann_json::nlohmann_json xferkit_utf8cpp xferkit_xxhash)

if(XFERKIT_BUILD_COMMAND)
  xferkit_require(CLI11 2.3 CLI11::CLI11 CLIUtils/CLI11 v2.5.0)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  xferkit_require(benchmark 1.7 benchmark::benchmark google/benchmark v1.8.4)
endif()

if(XFERKIT_BUILD_MPI)
  if(PROJECT_IS_TOP_LEVEL)
    set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's deprecated C++ bindings")
  endif()
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
  if(NOT MPI_CXX_FOUND)
    message(STATUS "xferkit: MPI was not found, so xferkit::mpi and its tests are left out")
  endif()
endif()

if(XFERKIT_BUILD_TESTS)
  xferkit_require(Catch2 3.3 Catch2::Catch2 catchorg/Catch2 v3.6.0)
  include(${CMAKE_CURRENT_LIST_DIR}/foreign.cmake)

  # Optional: a test holds xferkit's own declarations of NVML against it.
  file(GLOB conda_nvml ${local_prefix}/targets/*/include)
  find_path(XFERKIT_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${conda_nvml})
  mark_as_advanced(XFERKIT_NVML_INCLUDE_DIR)
endif()
