# The archive and its .mod file serve only the compiler that made them.

# The header must be the Fortran compiler's. A copy of it leaves that compiler's others out of reach.
cmake_path(GET CMAKE_Fortran_COMPILER PARENT_PATH compiler_dir)
find_file(XFERKIT_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h REQUIRED NO_DEFAULT_PATH
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${compiler_dir}/..
  PATH_SUFFIXES include/flang include ../include)
mark_as_advanced(XFERKIT_FORTRAN_BINDING_HEADER)
configure_file(${XFERKIT_FORTRAN_BINDING_HEADER} include/ISO_Fortran_binding.h COPYONLY)

add_library(xferkit_fortran STATIC xferkit.f90 xferkit_arrays.c)
file(GLOB included CONFIGURE_DEPENDS *.inc)
set_source_files_properties(xferkit.f90 PROPERTIES OBJECT_DEPENDS "${included}")
add_library(xferkit::fortran ALIAS xferkit_fortran)
xferkit_set_build_options(xferkit_fortran)
set_target_properties(xferkit_fortran PROPERTIES EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
target_include_directories(xferkit_fortran
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>)
target_include_directories(xferkit_fortran SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(xferkit_fortran PUBLIC xferkit_c)
