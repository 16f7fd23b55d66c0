target_sources(xferkit PRIVATE
  chunk_slot.cpp combiner.cpp cpu_share.cpp engine.cpp function_call.cpp host_caller.cpp
  job_run.cpp memory_need.cpp)
