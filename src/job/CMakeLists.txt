target_sources(xferkit PRIVATE
  bind.cpp bound_job.cpp chunk.cpp chunking.cpp kept_stripes.cpp layout.cpp memory_order.cpp
  offsets.cpp overlap.cpp plan.cpp routing.cpp shape.cpp)
