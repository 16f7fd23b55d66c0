target_sources(xferkit PRIVATE
  context.cpp context_state.cpp device_copy.cpp environment.cpp planner.cpp planner_tuning.cpp
  submitter.cpp)
