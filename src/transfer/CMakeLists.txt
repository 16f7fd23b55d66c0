target_sources(xferkit PRIVATE
  block_ring.cpp copier.cpp pack.cpp segment.cpp)

# Packing counts on the vectoriser, which GCC holds back at -O2.
set_source_files_properties(pack.cpp TARGET_DIRECTORY xferkit PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:RelWithDebInfo>:-O3>)
