# The Python package's compiled parts. pyproject.toml adds its Python files.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
# CMake 3.25 does not know of the stable ABI, which on Linux needs only the same headers.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule ALIAS Python::Module)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(report ${PROJECT_SOURCE_DIR}/tools/report)
# nanobind uses the stable ABI from Python 3.12 on.
nanobind_add_module(xferkit_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  src/array.cpp src/job.cpp src/kept_array.cpp src/module.cpp src/pieces.cpp src/report.cpp
  src/result_pool.cpp src/session.cpp src/views.cpp
  # Again, as a module's code must be position-independent.
  ${report}/charts.cpp ${report}/html.cpp ${report}/markup.cpp ${report}/summary.cpp)
xferkit_set_build_options(xferkit_python)
xferkit_hide_internals(xferkit_python)
xferkit_merge_by_folder(xferkit_python)
set_target_properties(xferkit_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(xferkit_python PRIVATE xferkit_internals)
# Stored decisions are keyed by the build id.
target_link_options(xferkit_python PRIVATE LINKER:--build-id)

# The stub is committed, so that mypy needs no build. A test fails if it is out of date.
add_custom_target(xferkit_python_stub
  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen --quiet --module _core --include-private
    --import $<TARGET_FILE_DIR:xferkit_python> --output-file xferkit/_core.pyi
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} DEPENDS xferkit_python)

set(in_the_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS xferkit_python DESTINATION xferkit ${in_the_wheel})
if(XFERKIT_BUILD_COMMAND)
  install(TARGETS xferkit_cli DESTINATION xferkit/bin ${in_the_wheel})
  foreach(library xferkit_inject xferkit_preload)
    if(TARGET ${library})
      install(TARGETS ${library} DESTINATION xferkit/lib/xferkit ${in_the_wheel})
    endif()
  endforeach()
  get_target_property(benchmark_type benchmark::benchmark TYPE)
  if(benchmark_type STREQUAL "SHARED_LIBRARY")
    install(IMPORTED_RUNTIME_ARTIFACTS benchmark::benchmark
      LIBRARY DESTINATION xferkit/lib/xferkit ${in_the_wheel})
    set_property(TARGET xferkit_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/xferkit)
  endif()
endif()
