target_sources(xferkit PRIVATE
  backoff.cpp build_id.cpp fingerprint_host.cpp host_copy.cpp host_limits.cpp locality.cpp
  nvml.cpp openmp.cpp sensors.cpp team.cpp trace_range.cpp)
