target_sources(xferkit_test_support PRIVATE
  application.cpp array.cpp devices.cpp kernels.cu model_kernels.cu process.cpp spawn.cpp stand_in.cpp)

# The stand-in for NVML: its model, which tests read and alter, and the library that xferkit loads.
add_library(xferkit_stand_in_model STATIC stand_in_model.cpp stand_in_state.cpp)
xferkit_set_build_options(xferkit_stand_in_model)
set_target_properties(xferkit_stand_in_model PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(xferkit_stand_in_model PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(xferkit_stand_in_model PUBLIC Threads::Threads)

add_library(nvml_stand_in MODULE stand_in_library.cpp)
xferkit_set_build_options(nvml_stand_in)
set_target_properties(nvml_stand_in PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests)
target_link_libraries(nvml_stand_in PRIVATE xferkit_stand_in_model)

target_link_libraries(xferkit_test_support PUBLIC xferkit_stand_in_model)
add_dependencies(xferkit_test_support nvml_stand_in)
