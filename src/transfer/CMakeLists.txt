target_sources(xferkit PRIVATE
  block_ring.cpp codec.cpp copier.cpp host_stepper.cpp mover.cpp pack.cpp pipeline.cpp
  queued_pipeline.cpp segment.cpp staging.cpp)

# Packing counts on the vectoriser, which GCC holds back at -O2.
set_source_files_properties(pack.cpp TARGET_DIRECTORY xferkit PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:RelWithDebInfo>:-O3>)
