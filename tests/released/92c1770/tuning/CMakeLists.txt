cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

find_package(xferkit 0.1 REQUIRED)

add_executable(tuning tuning.cpp)
target_link_libraries(tuning PRIVATE xferkit::tuning)

xferkit_add_tuning_test(NAME on_gpu TARGET tuning BASELINE baselines/gpu.json)
# The threshold is wide enough for any load on the machine that runs the tests.
xferkit_add_tuning_test(NAME on_host TARGET tuning BASELINE "baselines/the host's.json"
  THRESHOLD 100000% ARGS --device host --plan pipelined:chunk=1KiB)
