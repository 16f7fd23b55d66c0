# All of `xferkit power` but its options.
add_library(xferkit_power STATIC
  capping.cpp child_process.cpp energy_meter.cpp guardian.cpp injection.cpp launch.cpp
  summary.cpp summary_json.cpp watch.cpp)
xferkit_set_build_options(xferkit_power)
target_link_libraries(xferkit_power PUBLIC xferkit_internals)

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(xferkit_power PRIVATE XFERKIT_LIBRARIES_FROM_PROGRAMS="${libraries}")

if(TARGET xferkit_inject)
  add_dependencies(xferkit_power xferkit_inject)
endif()
