// Contexts, streams, events, and work other than copies.

#include <algorithm>
#include <atomic>

#include "model.hpp"

using namespace stand_in;

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses): the names are NVIDIA's.
extern "C" {

CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) {
  return serve(__func__, [&] { *count = primaries.size(); });
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  const bool coherent = !setting("STAND_IN_COHERENT").empty();
  return serve(__func__,
               [&] { *value = coherent || name != CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS; });
}
CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  return serve(__func__, [&] { std::snprintf(text, size, "FFFF:%02X:00.0", device); });
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* made, CUdevice device) {
  return serve(__func__, [&] {
    if (primaries[device].id == 0) begin_life(primaries[device], device);
    *made = reinterpret_cast<CUcontext>(&primaries[device]);
  });
}
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return serve(__func__, [&] { begin_life(primaries[device], device); });
}
CUresult cuCtxCreate_v2(CUcontext* made, unsigned, CUdevice device) {
  return serve(__func__, [&] {
    current = new context;
    begin_life(*current, device);
    *made = reinterpret_cast<CUcontext>(current);
  });
}
CUresult cuCtxDestroy(CUcontext ended) {
  return serve(__func__, [&] {
    begin_life(*reinterpret_cast<context*>(ended), -1);
    current = nullptr;
  });
}
CUresult cuCtxSetCurrent(CUcontext chosen) {
  return serve(__func__, [&] { current = reinterpret_cast<context*>(chosen); });
}
CUresult cuCtxGetCurrent(CUcontext* found) {
  return serve(__func__, [&] { *found = reinterpret_cast<CUcontext>(current); });
}
CUresult cuCtxGetId(CUcontext asked, unsigned long long* id) {
  return serve(__func__, [&] {
    if (reinterpret_cast<context*>(asked)->device < 0) object_to("a destroyed context was used");
    *id = reinterpret_cast<context*>(asked)->id;
  });
}
CUresult cuCtxSynchronize() {
  return serve(__func__,
               [&] { for_each_stream(*current, [](stream& each) { finish(each.last); }); });
}
CUresult cuCtxGetFlags(unsigned* flags) {
  return serve(__func__, [&] { *flags = 0; });
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return serve(__func__, [&] { *device = current->device; });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream on) {
  return serve(__func__, [&] {
    auto* const range = range_at(address);
    char* const data = range->second.backing.data() + (address - range->first);
    add_work(uncaptured(on), without_waiting([=] { std::memset(data, value, bytes); }));
  });
}
/// A kernel is a function of the host, which gets the list of parameters as it is.
CUresult cuLaunchKernel(CUfunction kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream on, void** parameters, void**) {
  return serve(__func__, [&] {
    add_work(uncaptured(on), without_waiting([=] {
               reinterpret_cast<CUhostFn>(kernel)(static_cast<void*>(parameters));
             }));
  });
}
CUresult cuLaunchHostFunc(CUstream on, CUhostFn function, void* argument) {
  return serve(__func__,
               [&] { add_work(uncaptured(on), without_waiting([=] { function(argument); })); });
}

CUresult cuStreamCreate(CUstream* made, unsigned flags) {
  return serve(__func__, [&] {
    current->streams.push_back({current, flags == CU_STREAM_DEFAULT});
    *made = reinterpret_cast<CUstream>(&current->streams.back());
  });
}
CUresult cuStreamGetCtx(CUstream on, CUcontext* owner) {
  return serve(__func__, [&] { *owner = reinterpret_cast<CUcontext>(stream_of(on).owner); });
}
CUresult cuStreamQuery(CUstream on) {
  return serve(__func__, [&] { return poll_work(uncaptured(on).last); });
}
CUresult cuStreamSynchronize(CUstream on) {
  return serve(__func__, [&] { finish(uncaptured(on).last); });
}
CUresult cuStreamBeginCapture(CUstream on, CUstreamCaptureMode) {
  return serve(__func__, [&] { stream_of(on).capture = CU_STREAM_CAPTURE_STATUS_ACTIVE; });
}
CUresult cuStreamEndCapture(CUstream on, CUgraph* made) {
  static std::list<stream> graphs;
  return serve(__func__, [&] {
    *made = reinterpret_cast<CUgraph>(&graphs.emplace_back(stream_of(on)));
    stream_of(on).capture = CU_STREAM_CAPTURE_STATUS_NONE;
    stream_of(on).captured.clear();
  });
}
CUresult cuStreamBatchMemOp(CUstream on, unsigned count, CUstreamBatchMemOpParams* list, unsigned) {
  action_list actions;
  std::for_each(list, list + count, [&](const CUstreamBatchMemOpParams& each) {
    actions.emplace_back([each] {
      auto& flag = *reinterpret_cast<std::atomic<cuuint32_t>*>(each.waitValue.address);
      if (each.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32) flag = each.writeValue.value;
      return each.operation != CU_STREAM_MEM_OP_WAIT_VALUE_32 || flag >= each.waitValue.value;
    });
  });
  return serve(__func__, [&] { add_work(stream_of(on), actions); });
}

CUresult cuGraphCreate(CUgraph* made, unsigned) {
  return serve(__func__, [&] {
    *made = reinterpret_cast<CUgraph>(new stream{current, false, CU_STREAM_CAPTURE_STATUS_ACTIVE});
  });
}
CUresult cuGraphAddBatchMemOpNode(CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t,
                                  const CUDA_BATCH_MEM_OP_NODE_PARAMS* node) {
  return cuStreamBatchMemOp(as_stream(graph), node->count, node->paramArray, 0);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long) {
  return serve(__func__, [&] { *made = reinterpret_cast<CUgraphExec>(graph); });
}
CUresult cuGraphLaunch(CUgraphExec graph, CUstream on) {
  return serve(__func__, [&] { add_work(uncaptured(on), stream_of(as_stream(graph)).captured); });
}
CUresult cuGraphDestroy(CUgraph graph) {
  return serve(__func__, [&] { delete reinterpret_cast<stream*>(graph); });
}

CUresult cuStreamIsCapturing(CUstream on, CUstreamCaptureStatus* capture) {
  return serve(__func__, [&] {
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *capture = stream_of(on).capture;
    return CUDA_SUCCESS;
  });
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode held = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return serve(__func__, [&] { std::swap(held, *mode); });
}

CUresult cuEventCreate(CUevent* made, unsigned) {
  return serve(__func__, [&] { *made = reinterpret_cast<CUevent>(new marker{current->id}); });
}
CUresult cuEventDestroy(CUevent ended) {
  return serve(__func__, [&] { delete reinterpret_cast<marker*>(ended); });
}
CUresult cuEventRecord(CUevent handle, CUstream on) {
  return serve(__func__, [&] {
    marker& used = *reinterpret_cast<marker*>(handle);
    if (used.context_id != stream_of(on).owner->id) object_to("an event of another context");
    used.time = std::make_shared<double>();
    used.recorded =
        add_work(uncaptured(on), without_waiting([time = used.time] { *time = link_seconds; }));
  });
}
CUresult cuEventQuery(CUevent handle) {
  return serve(__func__, [&] { return poll_work(reinterpret_cast<marker*>(handle)->recorded); });
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent second) {
  return serve(__func__, [&] {
    const marker& start = *reinterpret_cast<marker*>(first);
    const marker& end = *reinterpret_cast<marker*>(second);
    if (!start.recorded->done || !end.recorded->done) return CUDA_ERROR_NOT_READY;
    *milliseconds = static_cast<float>((*end.time - *start.time) * 1e3);
    return CUDA_SUCCESS;
  });
}
CUresult cuEventSynchronize(CUevent handle) {
  return serve(__func__, [&] { finish(reinterpret_cast<marker*>(handle)->recorded); });
}

}  // extern "C"
// NOLINTEND(readability-*, bugprone-macro-parentheses)
