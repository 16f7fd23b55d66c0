target_sources(xferkit PRIVATE
  allocators.cpp budget.cpp memory_source.cpp pages.cpp pinning.cpp scratch.cpp workspace.cpp)
