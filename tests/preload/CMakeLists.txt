if(NOT XFERKIT_BUILD_COMMAND)
  return()
endif()

xferkit_add_tests(preload batches.cpp command.cpp copies.cpp gpu.cpp pins.cpp running.cpp signals.cpp
  waste.cpp USES_COMMAND)

# A driver made of host memory. Programs get it instead of the real one by LD_LIBRARY_PATH.
add_library(stand_in_driver SHARED stand_in/copies.cpp stand_in/memory.cpp stand_in/streams.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests/driver)
target_link_options(stand_in_driver PRIVATE LINKER:-Bsymbolic)

# One program of the driver API, which links the driver or loads it.
add_library(driver_scenarios OBJECT
  batch_copies.cpp driver_program.cpp pin_scenarios.cpp random_copies.cpp reused_array.cpp
  waste_scenarios.cpp)
# Findings must name its lines.
target_compile_options(driver_scenarios PRIVATE -g1)
add_executable(linking_program reach_driver.cpp)
target_compile_definitions(linking_program PRIVATE LINKS_DRIVER)
target_link_libraries(linking_program PRIVATE driver_scenarios stand_in_driver)
add_executable(loading_program reach_driver.cpp)
target_link_libraries(loading_program PRIVATE driver_scenarios)

# A program of the runtime API, with kernels, for the GPU. scripts/run-bench uses it too.
add_executable(runtime_program runtime_probes.cpp runtime_program.cu runtime_times.cpp)

# One of RMM and its CCCL, which are built for CUDA 13.
if(TARGET xferkit_rmm AND CUDAToolkit_VERSION_MAJOR EQUAL 13)
  set(library_program library_program)
  add_executable(library_program library_program.cpp)
  target_link_libraries(library_program PRIVATE xferkit_rmm CUDA::cudart_static)
  target_compile_features(library_program PRIVATE cxx_std_20)
endif()

# Another tool that replaces dlsym.
add_library(other_shim MODULE other_shim.cpp)
set_target_properties(other_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tests)

add_executable(signal_counter signal_counter.cpp)

foreach(target stand_in_driver driver_scenarios linking_program loading_program runtime_program
    ${library_program} other_shim signal_counter)
  xferkit_set_build_options(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/test-programs)
  add_dependencies(test_preload ${target})
endforeach()
set_target_properties(linking_program PROPERTIES SKIP_BUILD_RPATH ON)
