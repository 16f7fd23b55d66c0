# A project that never enables CUDA as a language. It fetches xferkit if XFERKIT_URL is set, and
# otherwise finds it.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

if(XFERKIT_URL)
  include(FetchContent)
  FetchContent_Declare(xferkit GIT_REPOSITORY ${XFERKIT_URL} GIT_TAG ${XFERKIT_COMMIT})
  FetchContent_MakeAvailable(xferkit)

  foreach(target xferkit_cli xferkit_workloads xferkit_test_support xferkit-workload-bench)
    if(TARGET ${target})
      message(FATAL_ERROR "xferkit builds ${target} as a subproject")
    endif()
  endforeach()
  get_directory_property(options COMPILE_OPTIONS)
  if(options OR NOT CMAKE_CXX_FLAGS STREQUAL "$ENV{CXXFLAGS}" OR DEFINED CMAKE_CXX_STANDARD)
    message(FATAL_ERROR "xferkit has changed its parent's flags")
  endif()
else()
  find_package(xferkit 0.1 REQUIRED)
endif()

foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS)
  get_target_property(flags xferkit::xferkit INTERFACE_${property})
  if(flags)
    message(FATAL_ERROR "xferkit passes ${property} on to its consumers: ${flags}")
  endif()
endforeach()

add_library(main OBJECT main.cpp)
target_link_libraries(main PUBLIC xferkit::xferkit ${CMAKE_DL_LIBS})

add_executable(default_runtime)
target_link_libraries(default_runtime PRIVATE main)
get_target_property(type xferkit::xferkit TYPE)
if(type STREQUAL "STATIC_LIBRARY")
  add_test(NAME default_runtime COMMAND default_runtime static)
else()
  add_test(NAME default_runtime COMMAND default_runtime shared)
endif()

add_executable(shared_runtime)
target_link_libraries(shared_runtime PRIVATE main)
set_target_properties(shared_runtime PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
add_test(NAME shared_runtime COMMAND shared_runtime shared)
