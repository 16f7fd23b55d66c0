// Every launch, the runtime's too, passes through one function of the driver, so only the driver's
// callbacks are used. They count as the program launches, which activity records would not, and
// add no work on the GPU.

#include "inject/launches.hpp"

#include "inject/graph_table.hpp"

namespace xferkit::power {
namespace {

template <class Parameters>
const Parameters& parameters_of(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

class launch_counter {
 public:
  launch_counter(const driver_functions& driver, shared_counters& counters)
      : driver_(driver), counters_(counters), graphs_(driver) {}

  /// `PerThread` marks the `_ptsz` functions, for which a null stream is the thread's own.
  template <class Parameters, bool PerThread = false>
  void on_launch(const CUpti_CallbackData& call) {
    if (runs_now(parameters_of<Parameters>(call).hStream, PerThread)) add(call, 1);
  }

  template <class Parameters, bool PerThread = false>
  void on_configured_launch(const CUpti_CallbackData& call) {
    if (runs_now(parameters_of<Parameters>(call).config->hStream, PerThread)) add(call, 1);
  }

  void on_streamless_launch(const CUpti_CallbackData& call) { add(call, 1); }

  void on_multi_device_launch(const CUpti_CallbackData& call) {
    add(call, parameters_of<cuLaunchCooperativeKernelMultiDevice_params>(call).numDevices);
  }

  template <class Parameters, bool PerThread = false>
  void on_graph_launch(const CUpti_CallbackData& call) {
    // By position, as the headers have two names for the first.
    auto [executable, stream] = parameters_of<Parameters>(call);
    if (!runs_now(stream, PerThread)) return;
    const graph_table::size size = graphs_.size_of(executable);
    if (!size.exact) counters_.note(gap::opaque_graph);
    add(call, size.kernels);
  }

  template <class Parameters>
  void on_instantiate(const CUpti_CallbackData& call) {
    const auto& given = parameters_of<Parameters>(call);
    graphs_.add(*given.phGraphExec, given.hGraph);
  }

  void on_node_switch(const CUpti_CallbackData& call) {
    const auto& given = parameters_of<cuGraphNodeSetEnabled_params>(call);
    graphs_.set_enabled(given.hGraphExec, given.hNode, given.isEnabled != 0);
  }

  void on_destroy(const CUpti_CallbackData& call) {
    graphs_.remove(parameters_of<cuGraphExecDestroy_params>(call).hGraphExec);
  }

 private:
  /// A launch into a stream that is being captured only adds a node to a graph.
  [[nodiscard]] bool runs_now(CUstream stream, bool per_thread) const {
    if (stream == nullptr && per_thread) stream = CU_STREAM_PER_THREAD;
    if (stream == nullptr || stream == CU_STREAM_LEGACY) return true;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver_.is_capturing(stream, &capture) != CUDA_SUCCESS ||
           capture == CU_STREAM_CAPTURE_STATUS_NONE;
  }

  void add(const CUpti_CallbackData& call, std::uint64_t launches) {
    thread_local std::uint32_t known_context = 0;
    thread_local gpu_counters* gpu = nullptr;
    if (gpu == nullptr || known_context != call.contextUid) {
      known_context = call.contextUid;
      gpu = current_gpu();
    }
    counters_.launches.fetch_add(launches, std::memory_order_relaxed);
    if (gpu != nullptr) gpu->launches.fetch_add(launches, std::memory_order_relaxed);
  }

  [[nodiscard]] gpu_counters* current_gpu() {
    CUdevice device = 0;
    CUuuid uuid{};
    if (driver_.current_device(&device) != CUDA_SUCCESS ||
        driver_.device_uuid(&uuid, device) != CUDA_SUCCESS) {
      return nullptr;
    }
    std::uint64_t key = 0;
    for (std::size_t i = 0; i < sizeof key; ++i) {
      key = key << 8 | static_cast<unsigned char>(uuid.bytes[i]);
    }
    return counters_.slot_for(key);
  }

  driver_functions driver_;
  shared_counters& counters_;
  graph_table graphs_;
};

struct watched_call {
  CUpti_CallbackId id;
  void (launch_counter::*handle)(const CUpti_CallbackData&);
  /// On entry a call has no result yet; after a handle is destroyed, another thread may reuse it.
  CUpti_ApiCallbackSite site = CUPTI_API_EXIT;
};

#define XFERKIT_CALL(name, handler) \
  { CUPTI_DRIVER_TRACE_CBID_##name, &launch_counter::handler<name##_params> }
#define XFERKIT_STREAM_CALLS(name, handler)                                                   \
  XFERKIT_CALL(name, handler), {                                                              \
    CUPTI_DRIVER_TRACE_CBID_##name##_ptsz, &launch_counter::handler<name##_ptsz_params, true> \
  }

constexpr watched_call watched_calls[] = {
    XFERKIT_STREAM_CALLS(cuLaunchKernel, on_launch),
    XFERKIT_STREAM_CALLS(cuLaunchKernelEx, on_configured_launch),
    XFERKIT_STREAM_CALLS(cuLaunchCooperativeKernel, on_launch),
    XFERKIT_STREAM_CALLS(cuGraphLaunch, on_graph_launch),
    XFERKIT_CALL(cuLaunchGridAsync, on_launch),
    {CUPTI_DRIVER_TRACE_CBID_cuLaunch, &launch_counter::on_streamless_launch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchGrid, &launch_counter::on_streamless_launch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernelMultiDevice,
     &launch_counter::on_multi_device_launch},
    XFERKIT_CALL(cuGraphInstantiate, on_instantiate),
    XFERKIT_CALL(cuGraphInstantiate_v2, on_instantiate),
    XFERKIT_CALL(cuGraphInstantiateWithFlags, on_instantiate),
    XFERKIT_CALL(cuGraphInstantiateWithParams, on_instantiate),
    XFERKIT_CALL(cuGraphInstantiateWithParams_ptsz, on_instantiate),
    {CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetEnabled, &launch_counter::on_node_switch},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, &launch_counter::on_destroy, CUPTI_API_ENTER},
};

#undef XFERKIT_STREAM_CALLS
#undef XFERKIT_CALL

void CUPTIAPI on_driver_call(void* counter, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void* data) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_EXIT &&
      *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) {
    return;
  }
  for (const watched_call& watched : watched_calls) {
    if (watched.id != id || watched.site != call.callbackSite) continue;
    try {
      (static_cast<launch_counter*>(counter)->*watched.handle)(call);
    } catch (...) {
      // Out of memory: the graph stays unknown, and its launch is reported as such.
    }
    return;
  }
}

}  // namespace

bool count_launches(const cupti_functions& cupti, const driver_functions& driver,
                    shared_counters& counters) {
  // Never destroyed, since programs launch kernels from their own destructors.
  static auto* const counter = new launch_counter(driver, counters);
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result = cupti.subscribe(&subscriber, on_driver_call, counter);
      result != CUPTI_SUCCESS) {
    const bool taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    counters.note(taken ? gap::other_subscriber : gap::cupti_refused);
    return false;
  }
  for (const watched_call& watched : watched_calls) {
    if (cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, watched.id) !=
        CUPTI_SUCCESS) {
      counters.note(gap::cupti_refused);
    }
  }
  return true;
}

}  // namespace xferkit::power
