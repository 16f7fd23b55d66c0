# Types of other libraries, from their real headers.
if(TARGET xferkit_eigen AND TARGET xferkit_kokkos AND TARGET xferkit_rmm)
  xferkit_add_tests(foreign containers.cpp LIBRARIES xferkit_eigen xferkit_kokkos xferkit_rmm)
else()
  add_test(NAME foreign COMMAND ${CMAKE_COMMAND} -E echo "skipped, for want of Eigen, Kokkos or RMM")
  set_tests_properties(foreign PROPERTIES LABELS host SKIP_REGULAR_EXPRESSION skipped)
endif()
