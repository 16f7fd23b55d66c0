# The Python package's compiled parts. pyproject.toml adds its Python files.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The wheel has only those parts of the command that `xferkit run` and reports need.
xferkit_require(CLI11 2.3 CLI11::CLI11 CLIUtils/CLI11 v2.5.0)
set(tools ${PROJECT_SOURCE_DIR}/tools)
if(NOT TARGET xferkit_doctor)
  add_subdirectory(${tools}/doctor doctor EXCLUDE_FROM_ALL)
endif()
if(NOT XFERKIT_BUILD_COMMAND)
  foreach(folder report power preload run)
    add_subdirectory(${tools}/${folder} ${folder} EXCLUDE_FROM_ALL)
  endforeach()
endif()

xferkit_add_program(xferkit-python-command src/command.cpp
  ${tools}/cli/command_line.cpp ${tools}/cli/output.cpp ${tools}/run/command.cpp
  LIBRARIES xferkit_run xferkit_render CLI11::CLI11)

nanobind_add_module(xferkit_python NB_SUPPRESS_WARNINGS NOMINSIZE
  src/array.cpp src/job.cpp src/module.cpp src/report.cpp src/session.cpp
  # Again, as a module's code must be position-independent.
  ${tools}/report/charts.cpp ${tools}/report/html.cpp ${tools}/report/markup.cpp
  ${tools}/report/summary.cpp)
xferkit_set_build_options(xferkit_python)
xferkit_hide_internals(xferkit_python)
xferkit_merge_by_folder(xferkit_python)
set_target_properties(xferkit_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(xferkit_python PRIVATE xferkit_internals)
# Stored decisions are keyed by the build id.
target_link_options(xferkit_python PRIVATE LINKER:--build-id)

set(in_the_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS xferkit_python DESTINATION xferkit ${in_the_wheel})
install(TARGETS xferkit-python-command DESTINATION xferkit/bin ${in_the_wheel})
install(TARGETS xferkit_preload DESTINATION xferkit/lib/xferkit ${in_the_wheel})
