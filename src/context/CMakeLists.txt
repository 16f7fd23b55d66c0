target_sources(xferkit PRIVATE context.cpp context_state.cpp device_copy.cpp submitter.cpp)
