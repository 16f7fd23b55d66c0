xferkit_add_tests(transfer
  copy.cpp deciding.cpp layouts.cpp one_step.cpp packing.cpp)
