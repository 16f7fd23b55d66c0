# The targets are declared here; each folder adds its own files with target_sources.

add_library(xferkit)
add_library(xferkit::xferkit ALIAS xferkit)
xferkit_set_build_options(xferkit)
xferkit_hide_internals(xferkit)
set_target_properties(xferkit PROPERTIES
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
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:xferkit_dependencies>)

# The library's own kernels must run on any GPU, whichever ones the application is built for.
set(ptx compute_${xferkit_oldest_architecture})
target_compile_options(xferkit PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=${ptx},code=${ptx};-Wno-deprecated-gpu-targets>")

# So that the preloaded library, and programs, can leave out what they do not call.
target_compile_options(xferkit PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections;-fdata-sections>")

# A folder includes only those before it; scripts/check-layers reads this list.
set(layers util platform device memory transfer job run steps plan tune context power)
foreach(folder IN LISTS layers)
  add_subdirectory(${folder})
endforeach()
xferkit_merge_by_folder(xferkit)
target_sources(xferkit PRIVATE fmt_library.cpp)
target_compile_options(xferkit PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-UFMT_HEADER_ONLY>)

# For the project's own programs, which may include the library's private headers.
xferkit_add_internals(xferkit
  ${xferkit_cuda_runtime} Threads::Threads ${CMAKE_DL_LIBS} xferkit_dependencies)
target_include_directories(xferkit_internals INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tools)
target_compile_options(xferkit_internals INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-UFMT_HEADER_ONLY>)

if(XFERKIT_BUILD_MPI AND MPI_CXX_FOUND)
  add_subdirectory(mpi)
endif()
