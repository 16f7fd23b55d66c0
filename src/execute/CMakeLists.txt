target_sources(xferkit PRIVATE
  bind.cpp bound_job.cpp offsets.cpp overlap.cpp shape.cpp
  chunking.cpp layout.cpp routing.cpp
  host_copy.cpp pack.cpp worker_pool.cpp
  block_ring.cpp chunk_slot.cpp pipeline.cpp segment.cpp
  cpu_share.cpp executor.cpp gatherer.cpp host_caller.cpp in_place_launch.cpp
  engine.cpp plain_copy.cpp)

# Packing counts on the vectoriser, which GCC holds back at -O2.
set_source_files_properties(pack.cpp TARGET_DIRECTORY xferkit PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:RelWithDebInfo>:-O3>)
