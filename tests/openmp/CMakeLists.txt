# A program of its own, since no other links OpenMP.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  xferkit_add_tests(openmp team.cpp LIBRARIES OpenMP::OpenMP_CXX)
else()
  add_test(NAME openmp COMMAND ${CMAKE_COMMAND} -E echo "skipped, as this build has no OpenMP")
  set_tests_properties(openmp PROPERTIES LABELS host SKIP_REGULAR_EXPRESSION skipped)
endif()
