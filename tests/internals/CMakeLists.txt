xferkit_add_tests(internals cost_model.cpp energy.cpp machine.cpp ordering.cpp packing.cpp race.cpp)
