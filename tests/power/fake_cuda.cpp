#include "fake_cuda.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>

namespace {

struct fake_state {
  bool subscribed = false;
  CUpti_CallbackFunc callback = nullptr;
  void* callback_data = nullptr;
  std::set<CUpti_CallbackId> enabled;
  bool records_copies = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::vector<xferkit::test::copy_record> copies;
  CUuuid uuid{};
  std::uint32_t context = 0;
  xferkit::test::fake_stream per_thread;
} fake;

xferkit::test::fake_node& node_behind(void* handle) {
  return *static_cast<xferkit::test::fake_node*>(handle);
}

}  // namespace

namespace xferkit::test {

void start_fake_cuda() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? ::dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return;
  if (reinterpret_cast<int (*)()>(::dlsym(library, "InitializeInjection"))() != 1) std::abort();
}

void use_fake_gpu(const char* uuid) {
  std::string digits = uuid + std::strlen("GPU-");
  digits.erase(std::remove(digits.begin(), digits.end(), '-'), digits.end());
  for (std::size_t i = 0; i < sizeof fake.uuid.bytes; ++i) {
    fake.uuid.bytes[i] = static_cast<char>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
  }
  ++fake.context;
}

void take_cupti_for_another_tool() {
  fake.subscribed = true;
}

fake_stream& per_thread_stream() {
  return fake.per_thread;
}

void call_driver(CUpti_CallbackId id, const void* parameters, CUresult result) {
  if (fake.enabled.count(id) == 0) return;
  CUpti_CallbackData call{};
  call.functionParams = parameters;
  call.contextUid = fake.context;
  call.callbackSite = CUPTI_API_ENTER;
  fake.callback(fake.callback_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  call.callbackSite = CUPTI_API_EXIT;
  call.functionReturnValue = &result;
  fake.callback(fake.callback_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

void record_copy(const copy_record& copy) {
  if (fake.records_copies) fake.copies.push_back(copy);
}

}  // namespace xferkit::test

// NOLINTBEGIN(readability-*): the names are NVIDIA's.
#undef cuDeviceGetUuid
extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void* data) {
  if (fake.subscribed) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  fake.subscribed = true;
  fake.callback = callback;
  fake.callback_data = data;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (enable != 0 && domain == CUPTI_CB_DOMAIN_DRIVER_API) fake.enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  fake.request = request;
  fake.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  fake.records_copies = kind == CUPTI_ACTIVITY_KIND_MEMCPY;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, size_t bytes,
                                       CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer
                                          : reinterpret_cast<std::uint8_t*>(*record) +
                                                sizeof(xferkit::test::copy_record);
  if (next >= buffer + bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, size_t* dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t) {
  if (fake.copies.empty()) return CUPTI_SUCCESS;
  std::uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t most_records = 0;
  fake.request(&buffer, &size, &most_records);
  const size_t bytes = std::min(size, fake.copies.size() * sizeof(xferkit::test::copy_record));
  std::memcpy(buffer, fake.copies.data(), bytes);
  fake.complete(nullptr, 0, buffer, size, bytes);
  return CUPTI_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice) {
  *uuid = fake.uuid;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  const auto* stream = handle == CU_STREAM_PER_THREAD
                           ? &fake.per_thread
                           : reinterpret_cast<xferkit::test::fake_stream*>(handle);
  *status = stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  auto& children = node_behind(graph).children;
  *count = children.size();
  for (size_t i = 0; nodes != nullptr && i < *count; ++i) {
    nodes[i] = reinterpret_cast<CUgraphNode>(&children[i]);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = static_cast<CUgraphNodeType>(node_behind(node).type);
  return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  *graph = reinterpret_cast<CUgraph>(node);
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-*)
