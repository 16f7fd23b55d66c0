# The library that `xferkit power` injects. It needs CUPTI's headers, and links nothing of CUDA.

option(XFERKIT_BUILD_INJECTION "Let xferkit power count launches, if CUPTI's headers are found" ON)
find_path(XFERKIT_CUPTI_INCLUDE_DIR cupti.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${XFERKIT_CUDA_ROOT}/extras/CUPTI/include
  NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
mark_as_advanced(XFERKIT_CUPTI_INCLUDE_DIR)
if(NOT XFERKIT_BUILD_INJECTION OR NOT XFERKIT_CUPTI_INCLUDE_DIR)
  message(STATUS "xferkit: without CUPTI, so xferkit power will report energy only")
  return()
endif()

add_library(xferkit_cupti_headers INTERFACE)
target_include_directories(xferkit_cupti_headers SYSTEM INTERFACE
  ${XFERKIT_CUPTI_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})

add_library(xferkit_inject MODULE copies.cpp entry.cpp graph_table.cpp launches.cpp libraries.cpp)
xferkit_set_build_options(xferkit_inject)
set_target_properties(xferkit_inject PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/xferkit)
target_include_directories(xferkit_inject PRIVATE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(xferkit_inject PRIVATE XFERKIT_CUDA_ROOT="${XFERKIT_CUDA_ROOT}")
target_link_libraries(xferkit_inject PRIVATE
  xferkit_cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
# CUPTI calls into it until the process ends.
target_link_options(xferkit_inject PRIVATE LINKER:-z,nodelete)

if(XFERKIT_INSTALL)
  install(TARGETS xferkit_inject DESTINATION ${CMAKE_INSTALL_LIBDIR}/xferkit COMPONENT command)
endif()
