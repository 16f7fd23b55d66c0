xferkit_add_tests(platform
  driver_exit.cpp idle_team.cpp machine.cpp threads.cpp)

add_library(crashing_driver SHARED crashing_driver.cpp)
xferkit_set_build_options(crashing_driver)
set_target_properties(crashing_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests/crashing_driver)
target_link_options(crashing_driver PRIVATE LINKER:-fini,clean_up)
add_dependencies(test_platform crashing_driver)
set_source_files_properties(driver_exit.cpp PROPERTIES
  COMPILE_DEFINITIONS CRASHING_DRIVER="$<TARGET_SONAME_FILE:crashing_driver>")
