#pragma once

#include <cupti.h>

#include <vector>

namespace xferkit::test {

// The few functions of the driver and of CUPTI that the injected library calls, and the means to
// act as a CUDA program towards it. Handles are pointers to these types.

#if CUDA_VERSION >= 12080
using copy_record = CUpti_ActivityMemcpy6;
#else
using copy_record = CUpti_ActivityMemcpy;
#endif

struct fake_stream {
  bool capturing = false;
};

struct fake_node {
  int type = CU_GRAPH_NODE_TYPE_KERNEL;
  std::vector<fake_node> children;  ///< A graph is a node too.
};

/// Loads the library in CUDA_INJECTION64_PATH, as `cuInit` does.
void start_fake_cuda();
void use_fake_gpu(const char* uuid);
void take_cupti_for_another_tool();
fake_stream& per_thread_stream();

void call_driver(CUpti_CallbackId id, const void* parameters, CUresult result = CUDA_SUCCESS);
void record_copy(const copy_record& copy);

}  // namespace xferkit::test
