target_sources(xferkit PRIVATE error.cpp kinds.cpp plan.cpp text.cpp units.cpp)
