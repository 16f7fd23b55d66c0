target_sources(xferkit PRIVATE
  allocators.cpp ledger.cpp memory_source.cpp pages.cpp pinning.cpp scratch.cpp workspace.cpp)
