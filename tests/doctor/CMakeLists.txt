include(samples.cmake)

if(XFERKIT_FUZZ)
  set(reader architecture.cpp code_fit.cpp elf_file.cpp fat_binary.cpp gpu_code.cpp)
  list(TRANSFORM reader PREPEND ${PROJECT_SOURCE_DIR}/tools/doctor/)
  add_executable(xferkit-fuzz-gpu-code fuzz_gpu_code.cpp ${reader}
    ${PROJECT_SOURCE_DIR}/src/util/error.cpp ${PROJECT_SOURCE_DIR}/src/util/text.cpp)
  xferkit_set_build_options(xferkit-fuzz-gpu-code)
  set_target_properties(xferkit-fuzz-gpu-code PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(xferkit-fuzz-gpu-code PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(xferkit-fuzz-gpu-code PRIVATE xferkit_dependencies)
  target_compile_options(xferkit-fuzz-gpu-code PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(xferkit-fuzz-gpu-code PRIVATE -fsanitize=fuzzer)
  add_dependencies(xferkit-fuzz-gpu-code xferkit_gpu_code_samples)
  add_dependencies(xferkit_tests xferkit-fuzz-gpu-code)
  list(JOIN sample_files "," seeds)
  add_test(NAME fuzz.gpu_code COMMAND xferkit-fuzz-gpu-code -seed=1 -runs=10000
    -seed_inputs=${seeds} -max_total_time=20 -timeout=30 -verbosity=0 -print_final_stats=1)
  set_tests_properties(fuzz.gpu_code PROPERTIES LABELS fuzz TIMEOUT 300)
endif()

if(NOT XFERKIT_BUILD_COMMAND)
  return()
endif()

xferkit_add_tests(doctor
  command.cpp findings.cpp fingerprint.cpp fuzz_gpu_code.cpp gpu_code.cpp
  nvml.cpp nvml_header.cpp
  USES_COMMAND LIBRARIES xferkit_doctor)
add_dependencies(test_doctor xferkit_gpu_code_samples)
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE nvcc_targets)
string(REPLACE "\n" "," nvcc_targets "${nvcc_targets}")
target_compile_definitions(test_doctor PRIVATE
  XFERKIT_NVCC_TARGETS="${nvcc_targets}"
  XFERKIT_NVCC_MAJOR=${CUDAToolkit_VERSION_MAJOR} XFERKIT_NVCC_MINOR=${CUDAToolkit_VERSION_MINOR}
  XFERKIT_SAMPLES="${sample_folder}"
  XFERKIT_MACHINES="${CMAKE_CURRENT_SOURCE_DIR}/machines"
  XFERKIT_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}"
  XFERKIT_SCRIPTED_NVML="$<TARGET_FILE:xferkit_scripted_nvml>")
if(XFERKIT_NVML_INCLUDE_DIR)
  target_include_directories(test_doctor SYSTEM PRIVATE ${XFERKIT_NVML_INCLUDE_DIR})
endif()

add_library(xferkit_scripted_nvml MODULE scripted_nvml.cpp)
xferkit_set_build_options(xferkit_scripted_nvml)
target_include_directories(xferkit_scripted_nvml PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_dependencies(test_doctor xferkit_scripted_nvml)
