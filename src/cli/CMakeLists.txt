# Tunes any list of jobs. It knows nothing of the bundled workloads.
add_library(xferkit_tuning STATIC
  command_line.cpp launcher.cpp output.cpp progress_line.cpp tuning.cpp tuning_main.cpp values.cpp)
add_library(xferkit::tuning ALIAS xferkit_tuning)
xferkit_set_build_options(xferkit_tuning)
set_target_properties(xferkit_tuning PROPERTIES EXPORT_NAME tuning POSITION_INDEPENDENT_CODE ON)
target_link_libraries(xferkit_tuning
  PUBLIC xferkit::xferkit
  PRIVATE $<BUILD_INTERFACE:xferkit_internals> $<BUILD_INTERFACE:CLI11::CLI11>)

target_link_libraries(xferkit_cli PRIVATE
  xferkit_compare xferkit_doctor xferkit_microbench xferkit_power xferkit_tuning)
target_sources(xferkit_cli PRIVATE
  bench.cpp
  cache.cpp
  compare.cpp
  doctor.cpp
  documents.cpp
  main.cpp
  power.cpp
  report.cpp
  tune.cpp)
