target_sources(xferkit PRIVATE
  decision_cache.cpp decision_file.cpp job_key.cpp overrides.cpp planner.cpp planner_tuning.cpp)
