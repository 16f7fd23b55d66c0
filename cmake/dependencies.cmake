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

xferkit_require(nlohmann_json 3.11 nlohmann_json::nlohmann_json nlohmann/json v3.12.0)

# xxHash is used as a single header, and few systems ship a CMake package for it.
find_path(XFERKIT_XXHASH_INCLUDE_DIR xxhash.h)
mark_as_advanced(XFERKIT_XXHASH_INCLUDE_DIR)
add_library(xferkit_xxhash INTERFACE IMPORTED)
target_compile_definitions(xferkit_xxhash INTERFACE XXH_INLINE_ALL)
if(XFERKIT_XXHASH_INCLUDE_DIR)
  target_include_directories(xferkit_xxhash INTERFACE ${XFERKIT_XXHASH_INCLUDE_DIR})
else()
  xferkit_fetch(xxhash Cyan4973/xxHash v0.8.3)
  target_include_directories(xferkit_xxhash INTERFACE ${xxhash_SOURCE_DIR})
endif()

if(XFERKIT_BUILD_COMMAND)
  xferkit_require(CLI11 2.3 CLI11::CLI11 CLIUtils/CLI11 v2.5.0)
endif()

if(XFERKIT_BUILD_COMMAND OR XFERKIT_BUILD_BENCHMARKS)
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

  # Optional: a test holds xferkit's own declarations of NVML against it.
  file(GLOB conda_nvml ${local_prefix}/targets/*/include)
  find_path(XFERKIT_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${conda_nvml})
  mark_as_advanced(XFERKIT_NVML_INCLUDE_DIR)
endif()
