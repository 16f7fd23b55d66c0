# All of `xferkit run` but its options.
add_library(xferkit_run STATIC frame_names.cpp outcome_json.cpp read_counters.cpp supervise.cpp)
xferkit_set_build_options(xferkit_run)
target_link_libraries(xferkit_run PUBLIC xferkit_launch xferkit_internals)
add_dependencies(xferkit_run xferkit_preload)
