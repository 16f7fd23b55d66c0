# The library that `xferkit run` preloads. It takes the library's own objects for the copy engine,
# which call nothing of CUDA's runtime.

set(engine_folders "util|platform|device|driver|memory|transfer")
set(engine "$<FILTER:$<TARGET_OBJECTS:xferkit>,INCLUDE,(/(${engine_folders})/[a-z_]+[.]cpp|unity_(${engine_folders})_cxx|fmt_library|unity_src_cxx)>")

set(own analysis.cpp call_site.cpp concealment.cpp copy_call.cpp copy_legs.cpp dispatch.cpp
  driver.cpp hooks.cpp page_watch.cpp pin_cache.cpp pinned_copies.cpp reuse_ledger.cpp router.cpp
  savings.cpp script_frames.cpp spare_copies.cpp stager.cpp tally.cpp transfer_timer.cpp)
list(TRANSFORM own PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(xferkit_preload MODULE ${own})
xferkit_set_build_options(xferkit_preload)
xferkit_hide_internals(xferkit_preload)
xferkit_merge_by_folder(xferkit_preload)
target_sources(xferkit_preload PRIVATE "${engine}")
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
