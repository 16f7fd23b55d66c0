# The targets are declared here; each folder adds its own files with target_sources.

add_library(xferkit)
add_library(xferkit::xferkit ALIAS xferkit)
xferkit_set_build_options(xferkit)
set_target_properties(xferkit PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(xferkit PUBLIC cxx_std_17)
target_include_directories(xferkit
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xferkit
  PUBLIC ${xferkit_cuda_runtime}
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:xferkit_xxhash>)

foreach(folder job backend memory execute policies tune decisions system context report power)
  add_subdirectory(${folder})
endforeach()
xferkit_merge_by_folder(xferkit)

# For the project's own programs, which may include the library's private headers.
add_library(xferkit_internals INTERFACE)
target_include_directories(xferkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xferkit_internals INTERFACE
  xferkit::xferkit Threads::Threads nlohmann_json::nlohmann_json xferkit_xxhash)

if(XFERKIT_BUILD_COMMAND OR XFERKIT_BUILD_BENCHMARKS OR XFERKIT_BUILD_TESTS)
  add_library(xferkit_workloads STATIC)
  xferkit_set_build_options(xferkit_workloads)
  target_link_libraries(xferkit_workloads PUBLIC xferkit_internals)
  add_subdirectory(workloads)
  add_subdirectory(doctor)
endif()

if(XFERKIT_BUILD_COMMAND)
  xferkit_add_program(xferkit_cli LIBRARIES xferkit_workloads xferkit_internals CLI11::CLI11)
  set_target_properties(xferkit_cli PROPERTIES OUTPUT_NAME xferkit EXPORT_NAME command)
  add_executable(xferkit::command ALIAS xferkit_cli)
  add_subdirectory(render)
  add_subdirectory(compare)
  add_subdirectory(bench)
  add_subdirectory(cli)
endif()

if(XFERKIT_BUILD_MPI AND MPI_CXX_FOUND)
  add_subdirectory(mpi)
endif()
