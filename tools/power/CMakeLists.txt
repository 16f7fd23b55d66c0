# All of `xferkit power` but its options.
add_library(xferkit_power STATIC
  capping.cpp energy_meter.cpp guardian.cpp injection.cpp summary.cpp summary_json.cpp watch.cpp)
xferkit_set_build_options(xferkit_power)
target_link_libraries(xferkit_power PUBLIC xferkit_launch xferkit_internals)

if(TARGET xferkit_inject)
  add_dependencies(xferkit_power xferkit_inject)
endif()
