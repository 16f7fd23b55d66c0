target_sources(xferkit PRIVATE
  allocators.cpp block_pool.cpp budget.cpp memory_source.cpp pages.cpp pinning.cpp read_mostly.cpp
  scratch.cpp spilling_scratch.cpp)
