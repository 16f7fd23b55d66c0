# The C library is written in C++, so building it needs no C compiler.

# A thin archive in front of xferkit::xferkit, whose engine and CUDA runtime it shares.
add_library(xferkit_c_static STATIC
  contexts.cpp elements.cpp errors.cpp jobs.cpp kept.cpp memory.cpp tuning.cpp views.cpp)
xferkit_set_build_options(xferkit_c_static)
xferkit_hide_internals(xferkit_c_static)
target_include_directories(xferkit_c_static PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(xferkit_c_static
  PRIVATE xferkit $<BUILD_INTERFACE:xferkit_dependencies> ${xferkit_cxx_runtime})

# Holds the engine and a CUDA runtime of its own, so that it needs only the driver, and works beside
# whichever runtime a program or its Fortran compiler brings.
add_library(xferkit_c SHARED $<TARGET_OBJECTS:xferkit_c_static> $<TARGET_OBJECTS:xferkit>)
add_dependencies(xferkit_c xferkit_c_static xferkit)
target_link_libraries(xferkit_c
  PRIVATE CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS} ${xferkit_filesystem_library})
# It is never unloaded: its threads and its memory may outlive a `dlclose`.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(xferkit_c PRIVATE LINKER:--version-script=${exports},--build-id,-z,nodelete)
set_target_properties(xferkit_c PROPERTIES
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} CUDA_RUNTIME_LIBRARY None SOVERSION 1)

foreach(name c c_static)
  add_library(xferkit::${name} ALIAS xferkit_${name})
  target_include_directories(xferkit_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(xferkit_${name} PROPERTIES EXPORT_NAME ${name}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
