if(NOT XFERKIT_BUILD_COMMAND)
  return()
endif()

xferkit_add_tests(compare commands.cpp comparison.cpp judge.cpp
  USES_COMMAND LIBRARIES xferkit_compare)
# A test of its own, so that CTest shows it as skipped where there is no browser.
xferkit_add_tests(browser browser.cpp USES_COMMAND)

# Never built here: this target only lets scripts/lint see the consumer's source.
add_library(gate_consumer OBJECT EXCLUDE_FROM_ALL consumer/tuning.cpp)
xferkit_set_build_options(gate_consumer)
target_link_libraries(gate_consumer PRIVATE xferkit::xferkit)

if(XFERKIT_INSTALL)
  add_test(NAME gate COMMAND ${CMAKE_COMMAND}
    -D BUILD_DIR=${PROJECT_BINARY_DIR}
    -D WORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/work
    -D CONFIG=$<CONFIG>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/gate.cmake)
  set_tests_properties(gate PROPERTIES
    LABELS host TIMEOUT 600 ENVIRONMENT XFERKIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/work/cache)
endif()
