# The stored sample is compiled in, so that the program runs wherever it is copied.
set(sample ${CMAKE_CURRENT_SOURCE_DIR}/results-format-1.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sample})
file(READ ${sample} sample_text)
file(CONFIGURE OUTPUT stored_sample.inc CONTENT "R\"json(@sample_text@)json\"\n" @ONLY)

xferkit_add_tests(report files.cpp printing.cpp results.cpp sample.cpp)
target_include_directories(test_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
