target_sources(xferkit PRIVATE
  consensus.cpp sampler.cpp step_check.cpp step_trials.cpp step_tuner.cpp tuner.cpp
  explain/advice.cpp explain/print.cpp explain/read_results.cpp explain/report.cpp
  explain/verdict.cpp explain/wording.cpp explain/write_results.cpp
  search/energy_meter.cpp search/energy_ranking.cpp search/first_plans.cpp
  search/screen.cpp search/search.cpp
  verify/copy_room.cpp verify/elements.cpp
  verify/input_check.cpp verify/inputs.cpp verify/observers.cpp verify/plan_judge.cpp
  verify/reference.cpp verify/verifier.cpp verify/working_copy.cpp)
