# Tunes any list of jobs. It knows nothing of the bundled workloads.
add_library(xferkit_tuning STATIC launcher.cpp output.cpp progress_line.cpp tuning.cpp values.cpp)
xferkit_set_build_options(xferkit_tuning)
target_link_libraries(xferkit_tuning PUBLIC xferkit_internals)

target_link_libraries(xferkit_cli PRIVATE xferkit_doctor xferkit_microbench xferkit_tuning)
target_sources(xferkit_cli PRIVATE
  bench.cpp
  command_line.cpp
  doctor.cpp
  main.cpp
  tune.cpp)
