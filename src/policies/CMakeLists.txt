target_sources(xferkit PRIVATE
  policy_set.cpp settings.cpp steps.cpp
  contender.cpp hybrid.cpp managed.cpp mixed.cpp pageable.cpp pinned.cpp pipelined.cpp zero_copy.cpp)
