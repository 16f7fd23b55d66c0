# A project that enables only LANGUAGE, and links SOURCE with the component COMPONENT.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES ${LANGUAGE})

find_package(xferkit 0.1 REQUIRED COMPONENTS ${COMPONENT})
if(TARGET CUDA::toolkit AND NOT COMPONENT STREQUAL "c_static")
  message(FATAL_ERROR "xferkit::${COMPONENT} has asked for the CUDA Toolkit")
endif()
add_executable(consumer ${SOURCE})
target_link_libraries(consumer PRIVATE xferkit::${COMPONENT})

enable_testing()
add_test(NAME consumer COMMAND consumer --host)
