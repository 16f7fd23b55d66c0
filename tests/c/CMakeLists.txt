# These call the shared library, beside the CUDA runtime and the engine of the tests' own support.
if(NOT TARGET xferkit::c)
  return()
endif()
xferkit_add_tests(c arguments.cpp copies.cpp guest.cpp jobs.cpp steps.cpp tuning.cpp
  LIBRARIES xferkit::c)

if(TARGET example-c-saxpy)
  target_sources(test_c PRIVATE examples.cpp)
  add_dependencies(test_c example-c-saxpy example-c-copies example-c-steps)
endif()
