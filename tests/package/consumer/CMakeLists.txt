# A project that never enables CUDA as a language.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

find_package(xferkit 0.1 REQUIRED)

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
