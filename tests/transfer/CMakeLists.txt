xferkit_add_tests(transfer
  copy.cpp packing.cpp)
