if(NOT XFERKIT_BUILD_COMMAND OR NOT XFERKIT_BUILD_BENCHMARKS)
  return()
endif()

xferkit_add_tests(bench cases.cpp command.cpp crossovers.cpp csv_reporter.cpp gpu_rig.cpp
  targets.cpp turns.cpp USES_COMMAND LIBRARIES xferkit_microbench xferkit_scoring benchmark::benchmark)

# The program checks every result itself, and fails if one is wrong.
add_dependencies(test_bench xferkit-target-bench)
add_test(NAME bench.targets COMMAND xferkit-target-bench --host_device --soak_runs=200
  "--benchmark_filter=/warm/(4B|1MiB)/|^(huge|idle|soak)|^(online|search)/map/")

# scripts/install-deps brings a Python of its own if the system's lacks matplotlib.
find_program(plot_python python3 HINTS ${PROJECT_SOURCE_DIR}/.deps/plot/bin NO_CACHE)
if(plot_python)
  add_test(NAME bench.plot COMMAND ${plot_python} ${CMAKE_CURRENT_SOURCE_DIR}/test_plot.py)
else()
  add_test(NAME bench.plot COMMAND ${CMAKE_COMMAND} -E echo "Skipped: there is no Python")
endif()
set_tests_properties(bench.plot PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
