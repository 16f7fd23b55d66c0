# xferkit_add_tuning_test(NAME <name> TARGET <tuning program> BASELINE <file>
#                         [THRESHOLD <percent>] [SHARE_OF_FLOOR] [ARGS <argument>...])
#
# Adds the CTest test <name>, which runs the program and compares its results with the baseline, and
# the target <name>-baseline, which writes the baseline. Without a GPU the test is skipped.
# A relative baseline is taken from the current source folder. The results and their comparison go
# to xferkit/<name>/ in the current binary folder.
function(xferkit_add_tuning_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg SHARE_OF_FLOOR "NAME;TARGET;BASELINE;THRESHOLD" ARGS)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "xferkit_add_tuning_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword NAME TARGET BASELINE)
    if(NOT DEFINED arg_${keyword})
      message(FATAL_ERROR "xferkit_add_tuning_test needs ${keyword}")
    endif()
  endforeach()
  if(NOT TARGET xferkit::command)
    message(FATAL_ERROR "xferkit_add_tuning_test needs the xferkit command: build xferkit with "
      "XFERKIT_BUILD_COMMAND=ON, and install its \"command\" component too")
  endif()

  get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
  set(gate sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/xferkit-gate.sh"
    --command "$<TARGET_FILE:xferkit::command>"
    --baseline "${baseline}"
    --work "${CMAKE_CURRENT_BINARY_DIR}/xferkit/${arg_NAME}"
    --renewal "cmake --build \"${CMAKE_BINARY_DIR}\" --target ${arg_NAME}-baseline")
  if(DEFINED arg_THRESHOLD)
    list(APPEND gate --threshold "${arg_THRESHOLD}")
  endif()
  if(arg_SHARE_OF_FLOOR)
    list(APPEND gate --share-of-floor)
  endif()
  set(program -- "$<TARGET_FILE:${arg_TARGET}>" ${arg_ARGS})

  add_test(NAME "${arg_NAME}" COMMAND ${gate} ${program})
  # Other tests would disturb the timings.
  set_tests_properties("${arg_NAME}" PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON LABELS xferkit)
  add_custom_target("${arg_NAME}-baseline" COMMAND ${gate} --record ${program} USES_TERMINAL VERBATIM)
endfunction()
