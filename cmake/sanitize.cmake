# scripts/sanitize adds this to the project.

# The tests spend their time here, so optimising these takes less long than it saves.
function(xferkit_optimize_what_tests_run)
  foreach(target xferkit xferkit_workloads)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  endforeach()
endfunction()

function(xferkit_sanitize_preloaded_library)
  # The sanitizer's runtime is in the program, and must see the C++ runtime's calls.
  get_target_property(options xferkit_preload LINK_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^-static-lib")
  set_target_properties(xferkit_preload PROPERTIES LINK_OPTIONS "${options};LINKER:-z,undefs")
  # The sanitizer calls this file's dlsym while it starts.
  set_property(SOURCE tools/preload/dlsym.cpp TARGET_DIRECTORY xferkit_preload
    APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
  # The driver's functions are found by name. Callers, hooks and the simulated driver each give them
  # types of their own, which only the calling convention makes equal.
  foreach(target xferkit_preload driver_scenarios linking_program loading_program)
    target_compile_options(${target} PRIVATE -fno-sanitize=function)
  endforeach()

  # The other cases count on the time that copies take, or start programs without that runtime.
  # The library's state lasts until the process ends, so it is not checked for leaks.
  add_test(NAME preload.sanitized COMMAND test_preload
    "every form of copy is*,random programs that remap*,each kind of waste*,a failure in any*")
  set_tests_properties(preload.sanitized PROPERTIES TIMEOUT 900 COST 1000
    ENVIRONMENT "XFERKIT_COMMAND=$<TARGET_FILE:xferkit_cli>;XFERKIT_READ_ONLY=1;LSAN_OPTIONS=detect_leaks=0")
endfunction()

cmake_language(DEFER CALL xferkit_optimize_what_tests_run)
cmake_language(DEFER CALL xferkit_sanitize_preloaded_library)
