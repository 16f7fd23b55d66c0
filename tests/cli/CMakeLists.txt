xferkit_add_tests(cli tune.cpp tuning.cpp USES_COMMAND LIBRARIES xferkit_tuning_internals)
