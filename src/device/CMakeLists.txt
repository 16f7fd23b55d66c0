target_sources(xferkit PRIVATE
  cuda/cuda_check.cpp cuda/cuda_kernels.cu cuda/cuda_memory.cpp cuda/cuda_queues.cpp
  cuda/fingerprint_gpu.cpp cuda/open_cuda.cpp simulated/host_memory.cpp
  simulated/late_scheduler.cpp simulated/open_host.cpp)
