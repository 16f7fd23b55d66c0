#pragma once

// Cases that run in a process of their own, where nothing has touched CUDA yet.

#include <cuda_runtime_api.h>

#include <string>

#include "support/application.hpp"
#include "support/model_cases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {

inline void require_passes_in_child(const std::string& name, const std::string& variable = "") {
  const child_outcome child = run_case_in_child("child: " + name, variable);
  CAPTURE(variable, child.output, child.errors);
  CHECK(child.status == 0);
  CHECK(child.errors.empty());
}

/// As CUDA 11.0 declared it.
template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  REQUIRE(cudaGetDriverEntryPointByVersion(name, &found, 11000, cudaEnableDefault) == cudaSuccess);
#else
  REQUIRE(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault) == cudaSuccess);
#endif
  return reinterpret_cast<Function*>(found);
}

inline constexpr const char* one_hardware_queue = "CUDA_DEVICE_MAX_CONNECTIONS=1";

}  // namespace xferkit::test

/// A GPU case whose body runs in a fresh process. The name holds no comma.
#define FRESH_GPU_CASE(name)                      \
  TEST_CASE(name, "[gpu]") {                      \
    xferkit::test::shared_gpu();                  \
    xferkit::test::require_passes_in_child(name); \
  }                                               \
  TEST_CASE("child: " name, "[.]")

/// The same, and once more with all streams in one hardware queue.
#define FRESH_GPU_CASE_ON_ANY_QUEUES(name)                                           \
  TEST_CASE(name, "[gpu]") {                                                         \
    xferkit::test::shared_gpu();                                                     \
    xferkit::test::require_passes_in_child(name);                                    \
    xferkit::test::require_passes_in_child(name, xferkit::test::one_hardware_queue); \
  }                                                                                  \
  TEST_CASE("child: " name, "[.]")
