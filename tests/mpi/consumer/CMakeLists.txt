cmake_minimum_required(VERSION 3.25)
project(mpi_consumer LANGUAGES CXX)

find_package(xferkit REQUIRED)
if(TARGET MPI::MPI_CXX OR TARGET xferkit::mpi)
  message(FATAL_ERROR "xferkit looked for MPI without being asked to")
endif()

find_package(xferkit REQUIRED COMPONENTS mpi)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE xferkit::mpi)

enable_testing()
add_test(NAME consumer COMMAND consumer)
