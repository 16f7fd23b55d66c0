# Libraries whose types the tests hand to xferkit. Each target exists only if its library is found:
# xferkit_eigen, xferkit_kokkos and xferkit_rmm.

find_path(XFERKIT_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
if(XFERKIT_EIGEN_INCLUDE_DIR)
  add_library(xferkit_eigen INTERFACE IMPORTED)
  target_include_directories(xferkit_eigen INTERFACE ${XFERKIT_EIGEN_INCLUDE_DIR})
endif()

# Debian ships Kokkos inside Trilinos, with a CMake package that needs all of Trilinos.
find_path(XFERKIT_KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(XFERKIT_KOKKOS_LIBRARY trilinos_kokkoscore)
if(XFERKIT_KOKKOS_INCLUDE_DIR AND XFERKIT_KOKKOS_LIBRARY)
  add_library(xferkit_kokkos INTERFACE IMPORTED)
  target_include_directories(xferkit_kokkos INTERFACE ${XFERKIT_KOKKOS_INCLUDE_DIR})
  target_link_libraries(xferkit_kokkos INTERFACE ${XFERKIT_KOKKOS_LIBRARY} ${CMAKE_DL_LIBS})
endif()

# RMM's wheel brings the CCCL that it was built with, which must come before the toolkit's.
# Clang 14 cannot parse its headers.
file(GLOB wheels ${PROJECT_SOURCE_DIR}/.deps/rmm/lib/python*/site-packages)
find_path(XFERKIT_RMM_INCLUDE_DIR rmm/resource_ref.hpp PATHS ${wheels}/librmm/include NO_DEFAULT_PATH)
if(XFERKIT_RMM_INCLUDE_DIR AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  cmake_path(SET wheels NORMALIZE ${XFERKIT_RMM_INCLUDE_DIR}/../..)
  add_library(xferkit_rmm INTERFACE IMPORTED)
  target_include_directories(xferkit_rmm INTERFACE
    ${XFERKIT_RMM_INCLUDE_DIR}/rapids ${XFERKIT_RMM_INCLUDE_DIR} ${wheels}/rapids_logger/include)
  target_link_libraries(xferkit_rmm INTERFACE
    ${wheels}/librmm/lib64/librmm.so ${wheels}/rapids_logger/lib64/librapids_logger.so)
  # RMM cannot find its logger unless the program loads it.
  target_link_options(xferkit_rmm INTERFACE LINKER:--no-as-needed)
endif()

mark_as_advanced(XFERKIT_EIGEN_INCLUDE_DIR XFERKIT_KOKKOS_INCLUDE_DIR XFERKIT_KOKKOS_LIBRARY
  XFERKIT_RMM_INCLUDE_DIR)
