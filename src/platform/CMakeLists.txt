target_sources(xferkit PRIVATE
  backoff.cpp build_id.cpp chooser.cpp driver_exit.cpp fingerprint_host.cpp host_copy.cpp
  host_limits.cpp locality.cpp nvml.cpp sensors.cpp team.cpp threads.cpp trace_range.cpp)
