xferkit_add_tests(cli run_command.cpp tune.cpp tuning.cpp USES_COMMAND LIBRARIES xferkit_tuning)
