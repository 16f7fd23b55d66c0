target_sources(xferkit PRIVATE
  borrowed_memory.cpp stream_order.cpp cuda/cuda_check.cpp cuda/cuda_kernels.cu
  cuda/cuda_queues.cpp cuda/fingerprint_gpu.cpp cuda/gather_kernels.cu cuda/open_cuda.cpp
  driver/driver.cpp driver/driver_context.cpp driver/driver_link.cpp driver/driver_memory.cpp
  driver/step_sinks.cpp simulated/host_memory.cpp simulated/host_queues.cpp
  simulated/late_scheduler.cpp)
