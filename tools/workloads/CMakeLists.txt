# Thrust and CUB are slow to parse, so algorithms.cu holds every use of them.
target_sources(xferkit_workloads PRIVATE algorithms.cu catalogue.cpp cublas.cpp real_codes.cu
  workload.cpp)

foreach(name sum filter sort gemm views columns slabs settle)
  target_sources(xferkit_workloads PRIVATE ${name}.cpp)
endforeach()
foreach(name map saxpy heavy gather reread stencil spmv histogram solver heat)
  target_sources(xferkit_workloads PRIVATE ${name}.cpp ${name}.cu)
endforeach()

# cuBLAS is loaded at run time, preferably from this toolkit.
target_compile_definitions(xferkit_workloads PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:XFERKIT_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}">)
target_link_libraries(xferkit_workloads PRIVATE ${CMAKE_DL_LIBS})
