# Enables CUDA, and chooses the GPU architectures and the runtime where the user has not.

if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
  # CMake asks the local GPUs while it enables CUDA, and leaves a message here if there are none.
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]+(-real)?(;[0-9]+(-real)?)*$")
    string(REPLACE "-real" "" architectures "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  else()
    # The oldest that CUDA 13 supports. The driver compiles its PTX for any later GPU.
    set(architectures 75)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures" FORCE)
else()
  enable_language(CUDA)
endif()

find_package(CUDAToolkit 12.2 REQUIRED)
find_package(Threads REQUIRED)
message(STATUS "xferkit: CUDA ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}")

# The oldest architecture that this toolkit supports. Its PTX runs on every GPU that the toolkit does.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-arch
  OUTPUT_VARIABLE supported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" supported "${supported}")
list(SORT supported COMPARE NATURAL)
list(GET supported 0 xferkit_oldest_architecture)

# The library and the application must use one runtime: two copies would each have their own
# pending error. A shared library therefore needs the shared runtime, while a static one leaves the
# choice to the CUDA_RUNTIME_LIBRARY property of whichever target links it.
if(BUILD_SHARED_LIBS)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  set(xferkit_cuda_runtime CUDA::cudart)
else()
  set(choice "$<UPPER_CASE:$<GENEX_EVAL:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>>")
  set(xferkit_cuda_runtime
    "$<$<STREQUAL:${choice},SHARED>:CUDA::cudart>"
    "$<$<STREQUAL:${choice},NONE>:CUDA::toolkit>"
    "$<$<OR:$<STREQUAL:${choice},STATIC>,$<STREQUAL:${choice},>>:CUDA::cudart_static>")
endif()

# For scripts/lint and the package test.
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include_dir)
set(XFERKIT_CUDA_ROOT ${cuda_root} CACHE INTERNAL "")
set(XFERKIT_CUDA_INCLUDE_DIR ${cuda_include_dir} CACHE INTERNAL "")
