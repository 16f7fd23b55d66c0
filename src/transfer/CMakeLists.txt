target_sources(xferkit PRIVATE
  block_ring.cpp blocking_copy.cpp codec.cpp copier.cpp copy_transfer.cpp decide.cpp device_step.cpp
  footprint.cpp host_stepper.cpp located_view.cpp mover.cpp pack.cpp pipeline.cpp profile.cpp
  queued_pipeline.cpp request.cpp segment.cpp staging.cpp view.cpp widening.cpp)

# Packing counts on the vectoriser, which GCC holds back at -O2.
set_source_files_properties(pack.cpp TARGET_DIRECTORY xferkit PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:RelWithDebInfo>:-O3>)
