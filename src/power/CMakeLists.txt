target_sources(xferkit PRIVATE
  cap_policy.cpp cap_search.cpp governor.cpp gpu_choice.cpp gpu_claim.cpp power_controller.cpp
  window.cpp)
