xferkit_add_tests(tune
  advice.cpp cost_model.cpp energy.cpp fitting.cpp loops.cpp overwritten_inputs.cpp ranking.cpp
  screening.cpp tuning.cpp tuning_large.cpp registration.cpp verdicts.cpp wording.cpp)
