// `context::run` at both ends of the range: a job of one page, and one far over the device budget.

#include <algorithm>
#include <memory>

#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"

namespace xferkit::targets {
namespace {

constexpr std::size_t tiny_bytes = 4 * detail::kib;

float* mapped_floats(const workloads::array<std::byte>& pinned) {
  void* address = nullptr;
  detail::check_cuda(cudaHostGetDevicePointer(&address, pinned.data(), 0),
                     "cudaHostGetDevicePointer");
  return static_cast<float*>(address);
}

action zero_copy_launch(const workloads::workload& map, cudaStream_t stream) {
  return [x = mapped_floats(map.arrays()[0]), y = mapped_floats(map.arrays()[1]), stream] {
    workloads::launch_map(tiny_bytes / sizeof(float), x, y, stream);
    detail::check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  };
}

figures measure_tiny_job(const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const auto map = workloads::map_recipe().make({owner, tiny_bytes, memory_kind::pinned});
  owner.tune(map->job());

  cudaStream_t stream = nullptr;
  detail::check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  const std::shared_ptr<CUstream_st> destroy_at_exit(stream, cudaStreamDestroy);

  const std::vector<action> ways{[&] { owner.run(map->job()); }, zero_copy_launch(*map, stream),
                                 zero_copy_launch(*map, nullptr)};
  for (const action& run : ways) verify(*map, run);
  const auto seconds = interleave({warm(ways[0]), warm(ways[1]), warm(ways[2])}, 5, 0.4);

  const double by_hand = std::min(seconds[1], seconds[2]);
  const double extra = (seconds[0] - by_hand) * 1e6;
  board.add({"tiny job: time over a zero-copy launch", claim::bound::at_most, 1.5, " us"}, extra,
            "by hand " + detail::readable_seconds(by_hand));
  return {seconds[0],
          {{"by_hand_us", by_hand * 1e6}, {"extra_us", extra}},
          owner.plan_for(map->job()).text()};
}

/// A pageable `map` on a context of its own, whose holdings are therefore this job's.
struct lone_map {
  lone_map(const setup& chosen, std::size_t size, const context_options& options)
      : bytes(size),
        owner(chosen.open(options)),
        data(workloads::map_recipe().make({owner, size, memory_kind::pageable})) {
    owner.run(data->job());
    require_right(*data);
  }

  [[nodiscard]] turn timed() {
    return warm([this, work = data->job()] { owner.run(work); });
  }
  [[nodiscard]] double rate(double seconds) const {
    return static_cast<double>(bytes) / seconds / 1e9;
  }
  [[nodiscard]] double held_mib(memory_kind kind) const {
    return static_cast<double>(owner.held(kind)) / detail::mib;
  }
  [[nodiscard]] std::string plan_text() { return owner.plan_for(data->job()).text(); }

  std::size_t bytes;
  context owner;
  std::unique_ptr<workloads::workload> data;
};

figures measure_huge_job(const setup& chosen, scoreboard& board) {
  context_options tight;
  tight.budgets.device = chosen.large_bytes;
  lone_map huge(chosen, chosen.huge_bytes, tight);
  lone_map large(chosen, chosen.large_bytes, {});
  const auto seconds = interleave({huge.timed(), large.timed()}, 3, 1.2);

  const double rate = huge.rate(seconds[0]);
  const double large_rate = large.rate(seconds[1]);
  const double pinned = huge.held_mib(memory_kind::pinned);
  const double large_pinned = large.held_mib(memory_kind::pinned);
  const std::string versus = "the " + detail::readable_size(large.bytes) + " job's";
  board.add({"huge job: share of " + versus + " rate", claim::bound::at_least, 90, "%"},
            100 * rate / large_rate,
            detail::readable_size(huge.bytes) + ", " + detail::fixed_point(rate, 1) + " GB/s");
  board.add(
      {"huge job: pinned memory, against " + versus, claim::bound::at_most, large_pinned, " MiB"},
      pinned);
  return {seconds[0],
          {{"GBps", rate},
           {"large_GBps", large_rate},
           {"pinned_MiB", pinned},
           {"large_pinned_MiB", large_pinned},
           {"device_MiB", huge.held_mib(memory_kind::device)}},
          huge.plan_text() + " against " + large.plan_text()};
}

}  // namespace

std::vector<experiment> run_experiments(const setup& chosen) {
  std::vector<experiment> all;
  if (!chosen.on_host) all.push_back({"tiny/" + detail::exact_size(tiny_bytes), measure_tiny_job});
  all.push_back({"huge/" + detail::exact_size(chosen.huge_bytes), measure_huge_job});
  return all;
}

}  // namespace xferkit::targets
