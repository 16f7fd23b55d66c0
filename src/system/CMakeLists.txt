target_sources(xferkit PRIVATE build_id.cpp fingerprint_gpu.cpp fingerprint_host.cpp host_limits.cpp locality.cpp nvml.cpp process.cpp sensors.cpp trace_range.cpp)
