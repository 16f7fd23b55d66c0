# Tunes any list of jobs. It knows nothing of the bundled workloads.
add_library(xferkit_tuning STATIC
  ../cli/command_line.cpp ../cli/launcher.cpp ../cli/output.cpp ../cli/values.cpp
  progress_line.cpp tuning.cpp tuning_main.cpp)
add_library(xferkit::tuning ALIAS xferkit_tuning)
xferkit_set_build_options(xferkit_tuning)
xferkit_hide_internals(xferkit_tuning)
set_target_properties(xferkit_tuning PROPERTIES EXPORT_NAME tuning)
target_include_directories(xferkit_tuning PRIVATE ${PROJECT_SOURCE_DIR}/src ..)
target_link_libraries(xferkit_tuning
  PUBLIC xferkit::xferkit
  PRIVATE $<BUILD_INTERFACE:xferkit_dependencies> $<BUILD_INTERFACE:CLI11::CLI11>)
xferkit_add_internals(xferkit_tuning xferkit_internals CLI11::CLI11)
