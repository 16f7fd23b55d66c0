# An area of its own, since it is slow to compile and runs only on a GPU: the sanitizers leave it out.
xferkit_add_tests(thrust thrust.cu)
# At -Og, GCC suspects CUB's scan.
set_source_files_properties(thrust.cu PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-Wno-maybe-uninitialized>)
