target_sources(xferkit PRIVATE chunk.cpp error.cpp kinds.cpp plan.cpp text.cpp units.cpp)
