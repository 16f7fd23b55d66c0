// `run_async` and `copy_async` against the blocking calls.

#include <array>
#include <cstring>
#include <stdexcept>

#include "cycling_data.hpp"
#include "experiment.hpp"
#include "util/statistics.hpp"

namespace xferkit::targets {
namespace {

figures measure_frames(const setup& chosen, scoreboard& board) {
  constexpr std::size_t frames = 200;
  constexpr std::size_t frame_bytes = 8 * detail::mib;
  context owner = chosen.open();
  const plain_map plain(frames * frame_bytes);
  const std::array streams{non_blocking_stream(), non_blocking_stream(), non_blocking_stream(),
                           non_blocking_stream()};
  const auto frame = [](const map_buffers& all, std::size_t index) {
    const std::size_t count = all.count / frames;
    return map_buffers{all.x + index * count, all.y + index * count, count}.job();
  };
  const auto by_run_async = [&](const map_buffers& all) {
    for (std::size_t i = 0; i < frames; ++i)
      owner.run_async(frame(all, i), streams[i % streams.size()].get());
    owner.synchronize();
  };
  plain.verify(frames * frame_bytes, by_run_async);

  const map_buffers all = next_buffers(frames * frame_bytes);
  const auto by_run = [&] {
    for (std::size_t i = 0; i < frames; ++i) owner.run(frame(all, i));
  };
  const auto seconds = interleave(
      {warm([&] { by_run_async(all); }), warm([&] { owner.run(all.job()); }), warm(by_run)}, 7, 0);
  board.add({"200 frames by run_async: time / one long job's", claim::bound::at_most, 1.15, "x"},
            seconds[0] / seconds[1]);
  return {seconds[0], {{"one_job_us", seconds[1] * 1e6}, {"by_run_us", seconds[2] * 1e6}}};
}

figures measure_async_copy(bool up, const setup& chosen, scoreboard& board) {
  const std::size_t bytes = chosen.large_bytes;
  context owner = chosen.open();
  const plain_map plain(bytes);
  const auto stream = non_blocking_stream();
  const map_buffers checked = next_buffers(bytes);
  owner.copy_async(checked.x, checked.count, plain.input(), stream.get());
  owner.copy_async(plain.input(), checked.count, checked.y, stream.get());
  wait_for(stream.get());
  if (std::memcmp(checked.x, checked.y, bytes) != 0)
    throw std::runtime_error("the copy differs from its source");

  const auto with_sides = [&](const auto& copy) {
    const map_buffers data = next_buffers(bytes);
    up ? copy(data.x, data.count, plain.input()) : copy(plain.input(), data.count, data.y);
  };
  std::vector<double> queueing;
  const auto queued = [&](const float* from, std::size_t count, float* to) {
    queueing.push_back(seconds_of([&] { owner.copy_async(from, count, to, stream.get()); }));
    wait_for(stream.get());
  };
  const auto blocking = [&](const float* from, std::size_t count, float* to) {
    owner.copy(from, count, to);
  };
  const auto seconds =
      interleave({warm([&] { with_sides(queued); }), warm([&] { with_sides(blocking); })}, 21, 0);

  const char* way = up ? "up" : "down";
  const double returned = detail::median(queueing);
  board.add({"copy_async: time until it returns", claim::bound::at_most, 1, " ms"}, returned * 1e3,
            way);
  board.add({"copy_async: time / copy's", claim::bound::at_most, 1.05, "x"},
            seconds[0] / seconds[1], way);
  return {seconds[0], {{"returned_us", returned * 1e6}, {"copy_us", seconds[1] * 1e6}}};
}

}  // namespace

std::vector<experiment> asynchronous_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  const auto copying = [](bool up) {
    return
        [=](const setup& given, scoreboard& board) { return measure_async_copy(up, given, board); };
  };
  return {{"async/frames", measure_frames},
          {"async/copy_up", copying(true)},
          {"async/copy_down", copying(false)}};
}

}  // namespace xferkit::targets
