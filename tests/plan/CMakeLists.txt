# The stored samples are compiled in, so that the program runs wherever it is copied.
foreach(sample decisions-format-1 calibration-format-1)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sample}.json)
  file(READ ${sample}.json text)
  file(CONFIGURE OUTPUT ${sample}.inc CONTENT "R\"json(@text@)json\"\n" @ONLY)
endforeach()

set(sources common.cpp disproved.cpp findings.cpp overrides.cpp remembering.cpp repeats.cpp
  searching.cpp writers.cpp)
if(XFERKIT_BUILD_COMMAND)
  xferkit_add_tests(plan ${sources} command.cpp USES_COMMAND)
else()
  xferkit_add_tests(plan ${sources})
endif()
target_include_directories(test_plan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
