# The library that `xferkit run` preloads. It compiles the mover again, to link nothing of CUDA.

get_target_property(engine xferkit SOURCES)
set(engine_files
  "transfer/[a-z_]+"
  "memory/(block_pool|budget|memory_source|pages|pinning)"
  "device/stream_order"
  "platform/(backoff|host_copy|host_limits|locality|openmp|team|trace_range)"
  "util/(error|kinds|printable|process|text|units)")
list(JOIN engine_files "|" engine_files)
list(FILTER engine INCLUDE REGEX "/src/(${engine_files})\\.cpp$")

set(own analysis.cpp call_site.cpp copy_call.cpp driver.cpp driver_backend.cpp hooks.cpp
  router.cpp stager.cpp tally.cpp way_chooser.cpp)
list(TRANSFORM own PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(xferkit_preload MODULE ${own} ${engine})
xferkit_set_build_options(xferkit_preload)
xferkit_hide_internals(xferkit_preload)
xferkit_merge_by_folder(xferkit_preload)
set_target_properties(xferkit_preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/xferkit
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(xferkit_preload PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(xferkit_preload SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(xferkit_preload PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(xferkit_preload PRIVATE
  xferkit_dependencies Threads::Threads ${CMAKE_DL_LIBS})
# A shared C++ runtime would be loaded first, and displace a newer one that the program brings.
target_link_options(xferkit_preload PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections,-Bsymbolic,-z,defs,-z,nodelete)

# It must end in a tail call, in every type of build.
target_sources(xferkit_preload PRIVATE dlsym.cpp)
set_source_files_properties(dlsym.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls")

if(XFERKIT_INSTALL)
  install(TARGETS xferkit_preload DESTINATION ${CMAKE_INSTALL_LIBDIR}/xferkit COMPONENT command)
endif()
