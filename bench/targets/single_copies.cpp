// Copies whose fixed costs or order of axes matter more than the link.

#include "copy_arena.hpp"
#include "experiment.hpp"
#include "stall.hpp"

namespace xferkit::targets {
namespace {

using detail::kib;
using detail::mib;

figures measure_round_trips(std::size_t bytes, const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  copy_arena& arena = copy_arena::shared();
  const auto round_trip = [&](auto copy) {
    return warm([&arena, bytes, copy] {
      copy(arena.next(bytes, false), arena.device());
      copy(arena.device(), arena.next(bytes, false));
    });
  };
  const auto seconds = interleave(
      {round_trip([&](const std::byte* from, std::byte* to) { owner.copy(from, bytes, to); }),
       round_trip([&](const std::byte* from, std::byte* to) {
         detail::check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
       })},
      21, 0.1);
  if (bytes == 512 * kib) {
    board.add({"512 KiB up and down in a loop: speed-up", claim::bound::at_least, 1.4, "x"},
              seconds[1] / seconds[0]);
  }
  return {seconds[0], {{"cudaMemcpy_us", seconds[1] * 1e6}}};
}

// The copies are queued behind a stall, so that the time is the stream's and not the caller's.
figures measure_tiny_queued(const setup& chosen, scoreboard& board) {
  constexpr int copies = 100;
  context owner = chosen.open();
  copy_arena& arena = copy_arena::shared();
  std::array<cudaEvent_t, 2> ends{};
  for (cudaEvent_t& each : ends) detail::check_cuda(cudaEventCreate(&each), "cudaEventCreate");
  const auto on_stream = [&](bool up) -> turn {
    return [&, up] {
      stall(nullptr, 2e-3);
      cudaEventRecord(ends[0]);
      for (int i = 0; i < copies; ++i) {
        std::byte* const host = arena.next(512, false);
        owner.copy_async(up ? host : arena.device(), 512, up ? arena.device() : host, nullptr);
      }
      cudaEventRecord(ends[1]);
      owner.synchronize();
      float milliseconds = 0;
      cudaEventSynchronize(ends[1]);
      detail::check_cuda(cudaEventElapsedTime(&milliseconds, ends[0], ends[1]),
                         "cudaEventElapsedTime");
      return static_cast<double>(milliseconds) * 1e-3 / copies;
    };
  };
  const auto seconds = interleave({on_stream(true), on_stream(false)}, 9, 0);
  for (cudaEvent_t each : ends) cudaEventDestroy(each);
  for (const std::size_t way : {0, 1}) {
    board.add({"a queued copy of 512 pageable bytes", claim::bound::at_most, 8, "us"},
              seconds[way] * 1e6, way == 0 ? "up" : "down");
  }
  return {seconds[0], {{"down_us", seconds[1] * 1e6}}};
}

figures measure_column_major(const setup& chosen, scoreboard& board) {
  constexpr std::size_t n = 256;
  constexpr std::size_t padded = n + 8;
  context owner = chosen.open();
  copy_arena& arena = copy_arena::shared();
  auto* const device = reinterpret_cast<float*>(arena.device());
  const auto next = [&] {
    return reinterpret_cast<float*>(arena.next(padded * padded * n * sizeof(float), false));
  };
  const auto as_declared = [&] {
    owner.copy(box(next(), {n, n, n}, {1, padded, padded * padded}),
               box(device, {n, n, n}, {1, n, n * n}));
  };
  const auto reversed = [&] {
    owner.copy(box(next(), {n, n, n}, {padded * padded, padded, 1}), array_ref(device, n * n * n));
  };
  const auto by_cuda = [&] {
    cudaMemcpy3DParms call{};
    call.srcPtr = {next(), padded * sizeof(float), n, padded};
    call.dstPtr = {device, n * sizeof(float), n, n};
    call.extent = {n * sizeof(float), n, n};
    call.kind = cudaMemcpyHostToDevice;
    detail::check_cuda(cudaMemcpy3D(&call), "cudaMemcpy3D");
  };
  const auto seconds = interleave({warm(as_declared), warm(reversed), warm(by_cuda)}, 11, 0);
  board.add({"a column-major block: time / that with its axes reversed", claim::bound::at_most,
             1.05, "x"},
            seconds[0] / seconds[1]);
  return {seconds[0], {{"reversed_us", seconds[1] * 1e6}, {"cudaMemcpy3D_us", seconds[2] * 1e6}}};
}

}  // namespace

std::vector<experiment> single_copy_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  std::vector<experiment> all{{"single/queued:512B", measure_tiny_queued},
                              {"single/column_major", measure_column_major}};
  for (const std::size_t bytes : {128 * kib, 512 * kib, 2 * mib, 4 * mib, 16 * mib, 64 * mib}) {
    all.push_back({"single/round_trip/" + detail::exact_size(bytes),
                   [=](const setup& given, scoreboard& board) {
                     return measure_round_trips(bytes, given, board);
                   }});
  }
  return all;
}

}  // namespace xferkit::targets
