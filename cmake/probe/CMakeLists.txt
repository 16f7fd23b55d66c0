# For scripts/install-deps: lists in missing.txt the libraries that a full build would fetch.

cmake_minimum_required(VERSION 3.25...3.31)
project(xferkit_probe LANGUAGES CXX)

foreach(part COMMAND TESTS BENCHMARKS)
  option(XFERKIT_BUILD_${part} "" ON)
endforeach()

file(WRITE ${PROJECT_BINARY_DIR}/missing.txt "")
function(xferkit_fetch name)
  file(APPEND ${PROJECT_BINARY_DIR}/missing.txt "${name}\n")
endfunction()

include(../dependencies.cmake)
