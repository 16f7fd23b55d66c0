xferkit_add_tests(guest
  asynchronous.cpp copy_order.cpp first_calls.cpp graphs.cpp memory.cpp own_streams.cpp
  random_programs.cpp resets.cpp tuning.cpp)
