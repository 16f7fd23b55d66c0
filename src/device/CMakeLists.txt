target_sources(xferkit PRIVATE
  borrowed_memory.cpp stream_order.cpp cuda/cuda_check.cpp cuda/cuda_context.cpp
  cuda/cuda_kernels.cu cuda/cuda_memory.cpp cuda/cuda_queues.cpp cuda/driver.cpp
  cuda/fingerprint_gpu.cpp cuda/gather_kernels.cu cuda/open_cuda.cpp simulated/host_memory.cpp
  simulated/host_queues.cpp simulated/late_scheduler.cpp)
