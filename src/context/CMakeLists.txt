target_sources(xferkit PRIVATE
  context.cpp context_state.cpp copies.cpp decision_maker.cpp device_copy.cpp environment.cpp
  submitter.cpp)
