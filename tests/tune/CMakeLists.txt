xferkit_add_tests(tune
  cost_model.cpp energy.cpp overwritten_inputs.cpp ranking.cpp tuning.cpp tuning_large.cpp
  verdicts.cpp)
