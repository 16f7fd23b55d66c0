# What `xferkit bench` and the benchmark programs share.
add_library(xferkit_harness STATIC session.cpp timing.cpp)
xferkit_set_build_options(xferkit_harness)
xferkit_optimize_lightly(xferkit_harness)
target_include_directories(xferkit_harness PUBLIC ..)
target_link_libraries(xferkit_harness PUBLIC xferkit_tuning_internals PRIVATE benchmark::benchmark)
