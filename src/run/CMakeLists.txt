target_sources(xferkit PRIVATE
  chunk_slot.cpp combiner.cpp cpu_share.cpp engine.cpp executor.cpp host_caller.cpp
  in_place_launch.cpp pipeline.cpp)
