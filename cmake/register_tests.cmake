# Read by CTest, after the build, when a test program can say which cases it holds.

# Registers <area> for the cases that need no GPU and <area>.gpu for those tagged [gpu].
function(xferkit_register_tests area program environment)
  foreach(label host gpu)
    if(label STREQUAL "gpu")
      set(name ${area}.gpu)
      set(filter "[gpu]~[.]")
    else()
      set(name ${area})
      set(filter "~[gpu]")
    endif()

    execute_process(COMMAND "${program}" "${filter}" --list-tests --verbosity quiet
      OUTPUT_VARIABLE cases RESULT_VARIABLE status ERROR_QUIET)
    # A program that is missing or crashes is registered all the same, so that it fails.
    if(status EQUAL 0 AND cases STREQUAL "")
      continue()
    endif()

    add_test(${name} "${program}" "${filter}")
    set_tests_properties(${name} PROPERTIES
      LABELS ${label} ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 1200)
    if(label STREQUAL "gpu")
      set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
    elseif(area STREQUAL "tune")
      # The longest by far: if it started last, the other cores would idle.
      set_tests_properties(${name} PROPERTIES COST 1000)
    endif()
  endforeach()
endfunction()
