add_library(xferkit_mpi communicator.cpp groups.cpp make_context.cpp placement.cpp tune.cpp)
add_library(xferkit::mpi ALIAS xferkit_mpi)
xferkit_set_build_options(xferkit_mpi)
xferkit_hide_internals(xferkit_mpi)
set_target_properties(xferkit_mpi PROPERTIES
  EXPORT_NAME mpi
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH $ORIGIN
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(xferkit_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(xferkit_mpi
  PUBLIC xferkit::xferkit MPI::MPI_CXX
  PRIVATE $<BUILD_INTERFACE:xferkit_dependencies>)
xferkit_add_internals(xferkit_mpi xferkit_internals MPI::MPI_CXX)
