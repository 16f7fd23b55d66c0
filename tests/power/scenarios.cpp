// Programs that use the fake CUDA. Their launch counts are checked in report.cpp.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "fake_cuda.hpp"
#include "support/stand_in_state.hpp"

#define DRIVER_ID(name) CUPTI_DRIVER_TRACE_CBID_##name

namespace xferkit::test {
namespace {

CUstream handle_of(fake_stream& stream) {
  return reinterpret_cast<CUstream>(&stream);
}

template <class Parameters>
void launch_into(CUstream stream, CUpti_CallbackId id, CUresult result = CUDA_SUCCESS) {
  Parameters parameters{};
  parameters.hStream = stream;
  call_driver(id, &parameters, result);
}

/// 7 launches, unless the stream is being captured.
void launch_by_each_function(CUstream stream) {
  launch_into<cuLaunchKernel_params>(stream, DRIVER_ID(cuLaunchKernel));
  launch_into<cuLaunchKernel_ptsz_params>(stream, DRIVER_ID(cuLaunchKernel_ptsz));
  launch_into<cuLaunchCooperativeKernel_params>(stream, DRIVER_ID(cuLaunchCooperativeKernel));
  launch_into<cuLaunchCooperativeKernel_ptsz_params>(stream,
                                                     DRIVER_ID(cuLaunchCooperativeKernel_ptsz));
  launch_into<cuLaunchGridAsync_params>(stream, DRIVER_ID(cuLaunchGridAsync));
  CUlaunchConfig config{};
  config.hStream = stream;
  const cuLaunchKernelEx_params configured{&config};
  call_driver(DRIVER_ID(cuLaunchKernelEx), &configured);
  const cuLaunchKernelEx_ptsz_params per_thread{&config};
  call_driver(DRIVER_ID(cuLaunchKernelEx_ptsz), &per_thread);
}

/// 7 + 7 + 4 + 2 + 3 = 23.
void launch_kernels() {
  fake_stream plain;
  fake_stream captured{true};
  launch_by_each_function(nullptr);
  launch_by_each_function(handle_of(plain));
  launch_by_each_function(handle_of(captured));
  per_thread_stream().capturing = true;
  launch_by_each_function(nullptr);
  per_thread_stream().capturing = false;

  launch_into<cuLaunchKernel_params>(nullptr, DRIVER_ID(cuLaunchKernel), CUDA_ERROR_INVALID_VALUE);
  call_driver(DRIVER_ID(cuLaunch), nullptr);
  call_driver(DRIVER_ID(cuLaunchGrid), nullptr);
  const cuLaunchCooperativeKernelMultiDevice_params three{nullptr, 3};
  call_driver(DRIVER_ID(cuLaunchCooperativeKernelMultiDevice), &three);
}

CUgraphExec instantiate(fake_node& graph) {
  auto* executable = reinterpret_cast<CUgraphExec>(&graph);
  const cuGraphInstantiateWithFlags_params parameters{&executable,
                                                      reinterpret_cast<CUgraph>(&graph)};
  call_driver(DRIVER_ID(cuGraphInstantiateWithFlags), &parameters);
  return executable;
}

void launch_graph(CUgraphExec executable) {
  const cuGraphLaunch_params parameters{executable};
  call_driver(DRIVER_ID(cuGraphLaunch), &parameters);
}

/// 5 + 5 + 4 + 5 + 1 = 20.
void launch_graphs() {
  const fake_node copy{CU_GRAPH_NODE_TYPE_MEMCPY};
  const fake_node child{CU_GRAPH_NODE_TYPE_GRAPH, {{}, {}, {}, copy}};
  fake_node graph{CU_GRAPH_NODE_TYPE_GRAPH, {{}, copy, child, {}}};
  CUgraphExec executable = instantiate(graph);
  const auto enable = [&](std::size_t node, unsigned enabled) {
    const cuGraphNodeSetEnabled_params parameters{
        executable, reinterpret_cast<CUgraphNode>(&graph.children[node]), enabled};
    call_driver(DRIVER_ID(cuGraphNodeSetEnabled), &parameters);
  };
  launch_graph(executable);
  enable(1, 0);
  launch_graph(executable);
  enable(0, 0);
  enable(0, 0);
  launch_graph(executable);
  enable(0, 1);
  launch_graph(executable);

  const cuGraphExecDestroy_params destroyed{executable};
  call_driver(DRIVER_ID(cuGraphExecDestroy), &destroyed);
  graph.children.resize(1);
  launch_graph(instantiate(graph));
}

void copy_a_batch() {
  copy_record batch{CUPTI_ACTIVITY_KIND_MEMCPY};
  batch.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  batch.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  batch.bytes = 700;
#if CUDA_VERSION >= 12080
  batch.copyCount = 7;
#endif
  record_copy(batch);
}

void make_copies() {
  const auto make = [](int direction, int from, int to, std::uint64_t bytes) {
    copy_record copy{CUPTI_ACTIVITY_KIND_MEMCPY};
    copy.copyKind = direction;
    copy.srcKind = from;
    copy.dstKind = to;
    copy.bytes = bytes;
    copy.start = 1000;
    copy.end = copy.start + bytes;
    record_copy(copy);
  };
  constexpr int pageable = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  constexpr int pinned = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  constexpr int device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  make(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, pageable, device, 5'000'000'000);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_HTOA, pageable, CUPTI_ACTIVITY_MEMORY_KIND_ARRAY, 1);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, device, pageable, 20);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, pinned, device, 300);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, device, pinned, 4000);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, device, device, 50'000);
  make(CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, pageable, pinned, 600'000);

  // A forked child must not hand in its parent's records.
  if (::fork() == 0) std::exit(0);
  ::wait(nullptr);
}

/// Launches at the card's modelled speed. SIGUSR1 ends it well, and SIGUSR2 makes it crash.
[[noreturn]] void run_steadily(stand_in_state& cards, std::size_t index) {
  std::signal(SIGUSR1, [](int) { ::_exit(0); });
  std::signal(SIGUSR2, [](int) { std::abort(); });
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::alarm(120);
  const auto modelled = [&] { return static_cast<std::uint64_t>(cards.card(index).launches); };
  for (std::uint64_t done = modelled();; ::usleep(2000)) {
    for (const std::uint64_t due = modelled(); done < due; ++done) {
      launch_into<cuLaunchKernel_params>(nullptr, DRIVER_ID(cuLaunchKernel));
    }
  }
}

}  // namespace

extern "C" int run_scenario(const char* name, std::size_t card) {
  const std::string_view scenario = name;
  stand_in_state* cards = stand_in_state::from_environment();
  if (cards == nullptr) return EXIT_FAILURE;
  if (scenario == "profiled") take_cupti_for_another_tool();
  start_fake_cuda();
  use_fake_gpu(cards->card(card).uuid.data());

  if (scenario == "kernels" || scenario == "profiled") {
    launch_kernels();
  } else if (scenario == "graphs") {
    launch_graphs();
  } else if (scenario == "conditional") {
    fake_node graph{CU_GRAPH_NODE_TYPE_GRAPH, {{}, {13}}};
    launch_graph(instantiate(graph));
  } else if (scenario == "batch") {
    copy_a_batch();
  } else if (scenario == "copies") {
    make_copies();
  } else if (scenario == "steady") {
    run_steadily(*cards, card);
  } else {
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace xferkit::test
