# Small files with real GPU code, in ${sample_folder}. They are only read, so they link no runtime.

set(sample_folder ${CMAKE_CURRENT_BINARY_DIR}/samples)
file(MAKE_DIRECTORY ${sample_folder})
set(kernel ${CMAKE_CURRENT_SOURCE_DIR}/samples/kernel.cu)
set(main ${CMAKE_CURRENT_SOURCE_DIR}/samples/main.cpp)
set(link -cudart=none -cudadevrt=none -Xlinker=--unresolved-symbols=ignore-all)
set(sample_files "")

# add_sample(<name> FROM <source or earlier sample>... WITH <nvcc flag>...)
function(add_sample name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FROM;WITH")
  list(TRANSFORM arg_FROM PREPEND ${sample_folder}/ REGEX "\\.o$")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND arg_WITH -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  string(MAKE_C_IDENTIFIER launch_${name} launcher)
  add_custom_command(OUTPUT ${sample_folder}/${name}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -Wno-deprecated-gpu-targets -Xcompiler=-fPIC
            -DLAUNCHER=${launcher} ${arg_WITH} ${arg_FROM} -o ${sample_folder}/${name}
    DEPENDS ${arg_FROM}
    VERBATIM)
  set(sample_files ${sample_files} ${sample_folder}/${name} PARENT_SCOPE)
endfunction()

add_sample(sm80_ptx.o FROM ${kernel} WITH -c -arch=sm_80)
add_sample(sm86_compressed.o FROM ${kernel}
  WITH -c -gencode=arch=compute_86,code=sm_86 -Xfatbin=-compress-all)
add_sample(relocatable.o FROM ${kernel} WITH -dc -arch=sm_80)
add_sample(lto80.o FROM ${kernel} WITH -dc -gencode=arch=compute_80,code=lto_80)
add_sample(sm90a.fatbin FROM ${kernel}
  WITH -fatbin -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_90a,code=compute_90a)
add_sample(sm90a.cubin FROM ${kernel} WITH -cubin -arch=sm_90a)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  add_sample(sm100f.fatbin FROM ${kernel} WITH -fatbin -gencode=arch=compute_100f,code=sm_100f)
endif()

add_sample(program FROM ${main} sm80_ptx.o WITH ${link} -arch=sm_75)
add_sample(relocatable_program FROM ${main} relocatable.o WITH ${link} -arch=sm_80)
add_sample(no_kernels FROM ${main} WITH ${link} -arch=sm_75 -Xfatbin=-compress-all)
add_sample(mixed.so FROM sm80_ptx.o sm86_compressed.o WITH ${link} -shared)
add_sample(mixed.a FROM sm80_ptx.o sm86_compressed.o WITH -lib)

add_custom_target(xferkit_gpu_code_samples DEPENDS ${sample_files})
