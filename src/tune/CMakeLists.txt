target_sources(xferkit PRIVATE
  calibrate.cpp cost_model.cpp opening.cpp proposals.cpp race.cpp
  energy_meter.cpp energy_ranking.cpp
  elements.cpp examination.cpp inputs.cpp observers.cpp reference.cpp trial.cpp
  advice.cpp consensus.cpp contest.cpp online_search.cpp sampler.cpp tuner.cpp verdict.cpp)
