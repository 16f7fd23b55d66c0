add_library(xferkit_doctor STATIC
  architecture.cpp
  code_fit.cpp
  elf_file.cpp
  fat_binary.cpp
  findings.cpp
  gather.cpp
  gpu_code.cpp
  json.cpp
  missing_gpu.cpp
  print.cpp
  program.cpp
  toolkits.cpp)
xferkit_set_build_options(xferkit_doctor)
target_link_libraries(xferkit_doctor PUBLIC xferkit_internals)
