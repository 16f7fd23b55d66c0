# Never built here: this target only lets scripts/lint see the consumer's source.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
xferkit_set_build_options(package_consumer)
target_link_libraries(package_consumer PRIVATE xferkit::xferkit)

if(XFERKIT_INSTALL)
  add_test(NAME package COMMAND ${CMAKE_COMMAND}
    -D BUILD_DIR=${PROJECT_BINARY_DIR}
    -D WORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/work
    -D CONFIG=$<CONFIG>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/consume_installed.cmake)
  set_tests_properties(package PROPERTIES
    LABELS host TIMEOUT 600 ENVIRONMENT XFERKIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/work/cache)
endif()
