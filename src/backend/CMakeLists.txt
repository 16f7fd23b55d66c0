target_sources(xferkit PRIVATE
  cuda_check.cpp cuda_memory.cpp cuda_queues.cpp cuda_unpack.cu open_cuda.cpp
  host_memory.cpp late_scheduler.cpp open_host.cpp)
