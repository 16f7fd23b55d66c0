option(XFERKIT_FUZZ "Build and run the fuzz targets; needs Clang and a sanitizer" OFF)

set(sources main.cpp targets.cpp)
if(NOT XFERKIT_FUZZ)
  # Never built: this target only lets scripts/lint see the sources.
  add_library(xferkit-fuzz OBJECT EXCLUDE_FROM_ALL ${sources})
  xferkit_set_build_options(xferkit-fuzz)
  target_link_libraries(xferkit-fuzz PRIVATE xferkit_internals)
  return()
endif()

xferkit_add_program(xferkit-fuzz ${sources} LIBRARIES xferkit_internals)
add_dependencies(xferkit_tests xferkit-fuzz)
target_link_options(xferkit-fuzz PRIVATE -fsanitize=fuzzer)
foreach(target xferkit xferkit-fuzz)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link;\
-fsanitize-coverage-allowlist=${CMAKE_CURRENT_SOURCE_DIR}/coverage.txt>")
endforeach()

# xferkit_add_fuzz_run(<target> <runs> <pattern of seed files>)
#
# A short, seeded run. An input that fails is left in the build folder.
function(xferkit_add_fuzz_run name runs pattern)
  file(GLOB seeds CONFIGURE_DEPENDS ${pattern})
  list(JOIN seeds "," seeds)
  add_test(NAME fuzz.${name} COMMAND xferkit-fuzz --target=${name} -seed=1 -runs=${runs}
    -seed_inputs=${seeds} -max_total_time=20 -timeout=30 -verbosity=0 -print_final_stats=1)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
endfunction()

xferkit_add_fuzz_run(sizes 30000 seeds/sizes/*)
xferkit_add_fuzz_run(plans 20000 seeds/plans/*)
xferkit_add_fuzz_run(runs 3000 seeds/plans/*)
xferkit_add_fuzz_run(results 3000 ${PROJECT_SOURCE_DIR}/tests/report/results-format-1.json)
xferkit_add_fuzz_run(cache 5000 seeds/cache/*)
