# Building this folder is the test: each public header compiles alone, and twice over, as C++17 and
# as C++20, with nothing but what a consumer of the library gets.

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include/xferkit
  ${PROJECT_SOURCE_DIR}/include/xferkit/*.hpp ${PROJECT_SOURCE_DIR}/include/xferkit/*.cuh)

set(libraries xferkit::xferkit)
if(TARGET xferkit::mpi)
  list(APPEND libraries xferkit::mpi)
else()
  list(REMOVE_ITEM headers mpi.hpp)
endif()

foreach(header IN LISTS headers)
  string(REPLACE ".hpp" ".cpp" source ${header})
  string(REPLACE ".cuh" ".cu" source ${source})
  file(CONFIGURE OUTPUT ${source} @ONLY
    CONTENT "#include <xferkit/@header@>\n#include <xferkit/@header@>\n")
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${source})
endforeach()

foreach(standard 17 20)
  set(target headers_cxx${standard})
  add_library(${target} OBJECT ${sources})
  xferkit_set_build_options(${target})
  target_link_libraries(${target} PRIVATE ${libraries})
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD ${standard} UNITY_BUILD OFF OPTIMIZE_DEPENDENCIES ON)
  # CMake learnt nvcc's C++20 flag only in 3.25.2.
  if(cuda_std_${standard} IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    set_target_properties(${target} PROPERTIES CUDA_STANDARD ${standard})
  endif()
endforeach()
