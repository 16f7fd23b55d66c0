# The tests link this too.
add_library(xferkit_scoring STATIC scoreboard.cpp)
xferkit_set_build_options(xferkit_scoring)
target_link_libraries(xferkit_scoring PUBLIC xferkit_harness)

xferkit_add_program(xferkit-target-bench
  asynchronous.cpp
  copies.cpp
  cycling.cpp
  cycling_data.cpp
  experiment.cpp
  footprint.cpp
  guest.cpp
  layouts.cpp
  main.cpp
  promises.cpp
  runs.cpp
  searches.cpp
  single_copies.cpp
  stall.cu
  steps.cpp
  untuned.cpp
  views.cpp
  LIBRARIES xferkit_scoring xferkit_workloads)

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(xferkit-target-bench PRIVATE OpenMP::OpenMP_CXX)
endif()

if(TARGET xferkit::fortran)
  target_sources(xferkit-target-bench PRIVATE bindings.cpp fortran_calls.f90)
  target_link_libraries(xferkit-target-bench PRIVATE xferkit::fortran)
  target_compile_definitions(xferkit-target-bench PRIVATE XFERKIT_HAS_BINDINGS)
endif()
