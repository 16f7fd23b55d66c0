target_sources(xferkit PRIVATE
  calibrate.cpp call_costs.cpp cost_model.cpp job_records.cpp online_search.cpp plan_chooser.cpp
  planner.cpp proposals.cpp ranking.cpp scratch_probes.cpp step_planner.cpp untuned_run.cpp
  decisions/decision_cache.cpp
  decisions/decision_file.cpp decisions/findings_book.cpp decisions/job_key.cpp
  decisions/overrides.cpp
  policies/chunk_size.cpp policies/contender.cpp policies/hybrid.cpp policies/managed.cpp
  policies/mixed.cpp policies/pageable.cpp policies/pinned.cpp policies/pipelined.cpp
  policies/policy_set.cpp policies/settings.cpp policies/steps.cpp policies/zero_copy.cpp)
