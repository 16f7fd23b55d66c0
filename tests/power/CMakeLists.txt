xferkit_add_tests(power apply.cpp controller.cpp gpu.cpp policy.cpp power_run.cpp report.cpp
  USES_COMMAND)
if(NOT TARGET xferkit_inject)
  return()
endif()

# A real CUDA program for the GPU. It has nothing of xferkit in it.
add_executable(known_program known_program.cu)
xferkit_set_build_options(known_program)
target_link_libraries(known_program PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(known_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/test-programs)

# A pretended one, which drives the real injected library. That finds the driver by its soname.
add_library(fake_cuda MODULE fake_cuda.cpp scenarios.cpp)
xferkit_set_build_options(fake_cuda)
target_link_libraries(fake_cuda PRIVATE
  xferkit_cupti_headers xferkit_stand_in_model ${CMAKE_DL_LIBS})
target_link_options(fake_cuda PRIVATE LINKER:-soname,libcuda.so.1)
add_executable(fake_program fake_program.cpp)
xferkit_set_build_options(fake_program)
target_link_libraries(fake_program PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fake_cuda fake_program PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests)

add_dependencies(test_power known_program fake_cuda fake_program)
