// Large pageable transfers on buffers that no cache holds, on all cores and on few.

#include <xferkit/memory.hpp>

#include <algorithm>
#include <array>
#include <optional>

#include "cycling_data.hpp"
#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "platform/host_limits.hpp"
#include "platform/threads.hpp"
#include "workloads/kernels.hpp"

namespace xferkit::targets {
namespace {

using detail::check_cuda;
using pinned_floats = std::vector<float, pinned_allocator<float>>;

/// A hand-written pipeline on data that is pinned already.
class pinned_pipeline {
 public:
  pinned_pipeline(const plain_map& plain, std::size_t bytes)
      : plain_(plain), x_(bytes / sizeof(float)), y_(x_.size()) {
    std::copy_n(next_buffers(bytes).x, x_.size(), x_.data());
    cudaEvent_t made = nullptr;
    check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreate");
    event_ = {made, cudaEventDestroy};
  }

  void run(std::size_t chunk_bytes) {
    const auto& [up, work, down] = streams_;
    for (std::size_t at = 0; at < x_.size(); at += chunk_bytes / sizeof(float)) {
      const std::size_t count = std::min(chunk_bytes / sizeof(float), x_.size() - at);
      copy(plain_.input() + at, x_.data() + at, count, up.get());
      follow(work.get(), up.get());
      workloads::launch_map(count, plain_.input() + at, plain_.output() + at, work.get());
      follow(down.get(), work.get());
      copy(y_.data() + at, plain_.output() + at, count, down.get());
    }
    wait_for(down.get());
  }

  void upload() {
    copy(plain_.input(), x_.data(), x_.size(), streams_[0].get());
    wait_for(streams_[0].get());
  }
  void require_right() { plain_.require_same({x_.data(), y_.data(), x_.size()}); }

 private:
  static void copy(float* to, const float* from, std::size_t count, cudaStream_t stream) {
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, stream),
               "cudaMemcpyAsync");
  }
  void follow(cudaStream_t later, cudaStream_t earlier) {
    check_cuda(cudaEventRecord(event_.get(), earlier), "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(later, event_.get()), "cudaStreamWaitEvent");
  }

  const plain_map& plain_;
  pinned_floats x_;
  pinned_floats y_;
  std::array<std::shared_ptr<CUstream_st>, 3> streams_{non_blocking_stream(), non_blocking_stream(),
                                                       non_blocking_stream()};
  std::shared_ptr<CUevent_st> event_;
};

figures measure_cycling_map(const setup& chosen, scoreboard& board) {
  const std::size_t bytes = chosen.large_bytes;
  context owner = chosen.open();
  const plain_map plain(bytes);
  pinned_pipeline by_hand(plain, bytes);
  const plan untuned = owner.plan_for(next_buffers(bytes).job());
  const plan tuned = owner.tune(next_buffers(bytes).job()).best().plan;
  plain.verify(bytes, [&](const map_buffers& data) { owner.run(data.job()); });

  std::vector<turn> contestants{warm([&] { owner.run(next_buffers(bytes).job()); }),
                                warm([&] { owner.run(next_buffers(bytes).job(), untuned); })};
  for (const std::size_t chunk : {2, 4, 8, 16}) {
    contestants.push_back(warm([&by_hand, chunk] { by_hand.run(chunk * detail::mib); }));
  }
  const auto seconds = interleave(contestants, 21, 0);
  by_hand.require_right();
  const double pinned = *std::min_element(seconds.begin() + 2, seconds.end());
  board.add({"cycling map: share of the best pinned pipeline", claim::bound::at_least, 92, "%"},
            100 * pinned / seconds[0], "pinned " + detail::readable_seconds(pinned));
  return {
      seconds[0], {{"untuned_us", seconds[1] * 1e6}, {"pinned_us", pinned * 1e6}}, tuned.text()};
}

figures measure_cycling_upload(const setup& chosen, scoreboard& board) {
  const std::size_t bytes = chosen.large_bytes;
  context owner = chosen.open();
  const plain_map plain(bytes);
  pinned_pipeline by_hand(plain, bytes);
  const auto upload = [&](const map_buffers& data) {
    owner.copy(data.x, data.count, plain.input());
  };
  plain.verify(bytes, [&](const map_buffers& data) {
    upload(data);
    workloads::launch_map(data.count, plain.input(), plain.output(), nullptr);
    owner.copy(plain.output(), data.count, data.y);
  });
  const auto seconds = interleave(
      {warm([&] { upload(next_buffers(bytes)); }), warm([&] { by_hand.upload(); })}, 21, 0);
  board.add({"cycling copy up: share of the pinned rate", claim::bound::at_least, 88, "%"},
            100 * seconds[1] / seconds[0]);
  return {seconds[0], {{"pinned_us", seconds[1] * 1e6}}};
}

/// What users can expect on so many cores: from ordinary memory, and with one `registration`.
figures measure_on_cores(std::size_t cores, std::optional<double> target, const setup& chosen,
                         scoreboard& board) {
  const std::size_t bytes = chosen.large_bytes;
  const std::vector<int> all = detail::allowed_cpus();
  if (all.size() < cores) throw harness::not_applicable("this process has fewer cores");
  const plain_map plain(bytes);
  const std::shared_ptr<void> restore(nullptr, [&](void*) { detail::confine_this_thread(all); });
  detail::confine_this_thread({all.begin(), all.begin() + static_cast<std::ptrdiff_t>(cores)});
  context untuned = chosen.open();
  context owner = chosen.open();
  const plan tuned = owner.tune(next_buffers(bytes).job()).best().plan;
  plain.verify(bytes, [&](const map_buffers& data) { owner.run(data.job()); });

  // One block holds the input and the output.
  const map_buffers pageable = next_buffers(bytes);
  std::vector<float> block(2 * pageable.count);
  const map_buffers registered{block.data(), block.data() + pageable.count, pageable.count};
  std::copy_n(pageable.x, pageable.count, registered.x);
  registration pin;
  const double pinning = seconds_of([&] { pin = registration(untuned, block); });
  untuned.run(registered.job());
  plain.require_same(registered);

  const auto seconds =
      interleave({warm([&] { owner.run(next_buffers(bytes).job()); }),
                  warm([&] { untuned.run(next_buffers(bytes).job()); }),
                  warm([&] { plain(next_buffers(bytes)); }),
                  warm([&] { untuned.run(registered.job()); }), warm([&] { plain(registered); })},
                 9, 0);
  if (target) {
    const std::string on = std::to_string(cores) + (cores == 1 ? " core" : " cores");
    board.add({"cycling map on " + on + ": speed-up", claim::bound::at_least, *target, "x"},
              seconds[2] / seconds[0]);
  }
  return {seconds[0],
          {{"untuned_us", seconds[1] * 1e6},
           {"cudaMemcpy_us", seconds[2] * 1e6},
           {"registered_us", seconds[3] * 1e6},
           {"registered_cudaMemcpy_us", seconds[4] * 1e6},
           {"registering_us", pinning * 1e6}},
          tuned.text()};
}

}  // namespace

std::vector<experiment> cycling_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  const auto on_cores = [](std::size_t cores, std::optional<double> target) {
    return [=](const setup& given, scoreboard& board) {
      return measure_on_cores(cores, target, given, board);
    };
  };
  return {{"cycling/map", measure_cycling_map},
          {"cycling/copy_up", measure_cycling_upload},
          {"cycling/cores:16", on_cores(16, std::nullopt)},
          {"cycling/cores:4", on_cores(4, 4.6)},
          {"cycling/cores:1", on_cores(1, 2)}};
}

}  // namespace xferkit::targets
