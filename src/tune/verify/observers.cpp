#include "tune/verify/observers.hpp"

#include <algorithm>
#include <cstring>

#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_stretches = 1024;
constexpr double stall_seconds = 4e-3;
constexpr std::size_t sample_bytes = 4 * kib;

}  // namespace

event event_stock::record(std::size_t index, queue on) {
  while (events_.size() <= index) events_.push_back(queues_.create_event(true));
  queues_.record(events_[index], on);
  return events_[index];
}

// The stock's first event is left to `stream_probe`.
void timeline_recorder::entering(activity::lane lane, queue on, std::size_t chunk) {
  open_ = stretches_.size() < most_stretches;
  if (open_) stretches_.push_back({lane, chunk, events_.record(2 * stretches_.size() + 1, on), {}});
}

void timeline_recorder::leaving(activity::lane /*lane*/, queue on) {
  if (open_) stretches_.back().end = events_.record(2 * stretches_.size(), on);
  open_ = false;
}

std::vector<activity> timeline_recorder::timeline() const {
  for (const queue on : {queue::upload, queue::compute, queue::download}) queues_.synchronize(on);
  std::vector<activity> activities;
  double earliest = 0;
  for (const stretch& each : stretches_) {
    const event origin = stretches_.front().begin;
    activities.push_back({each.lane, each.chunk, queues_.seconds_between(origin, each.begin),
                          queues_.seconds_between(origin, each.end)});
    earliest = std::min(earliest, activities.back().begin_seconds);
  }
  for (activity& each : activities) {
    each.begin_seconds -= earliest;
    each.end_seconds -= earliest;
  }
  return activities;
}

void poisoner::before_function(const std::vector<written_window>& windows) {
  for (const written_window& window : windows) {
    if (window.undefined) queues_.fill(queue::compute, window.data, poison_, window.bytes);
  }
}

void poisoner::entering(activity::lane lane, queue on, std::size_t chunk) {
  if (lane == activity::lane::kernel && chunk == 0) timeline_recorder::entering(lane, on, chunk);
}

std::optional<double> poisoner::kernel_seconds() const {
  const std::vector<activity> kernels = timeline();
  if (kernels.empty()) return std::nullopt;
  return kernels.front().end_seconds - kernels.front().begin_seconds;
}

stream_probe::stream_probe(engine& machine, event_stock& events, std::byte poison)
    : poisoner(*machine.device.queues, events, poison), memory_(machine.memory) {}

void stream_probe::take_samples(const std::vector<written_window>& windows, std::byte* to) {
  for (const written_window& window : windows) {
    const std::size_t bytes = std::min(window.bytes, sample_bytes);
    queues_.copy(queue::compute, to, window.data, bytes);
    to += bytes;
  }
}

void stream_probe::before_function(const std::vector<written_window>& windows) {
  poisoner::before_function(windows);
  for (const written_window& window : windows)
    sampled_bytes_ += std::min(window.bytes, sample_bytes);
  samples_ = memory_.take(memory_kind::device, 2 * sampled_bytes_);
  take_samples(windows, samples_.get());
  queues_.synchronize(queue::compute);
  queues_.hold(queue::compute, stall_seconds);
  take_samples(windows, samples_.get() + sampled_bytes_);
  stall_ended_ = events_.record(0, queue::compute);
}

void stream_probe::leaving(activity::lane lane, queue on) {
  // The host device calls the function later, on its own thread.
  if (lane == activity::lane::kernel && stall_ended_ && queues_.stream() != nullptr) {
    synchronised_ = queues_.reached(*stall_ended_);
  }
  poisoner::leaving(lane, on);
}

bool stream_probe::saw_another_stream() {
  if (sampled_bytes_ == 0) return false;
  std::vector<std::byte> seen(2 * sampled_bytes_);
  queues_.copy_now(seen.data(), samples_.get(), seen.size());
  return std::memcmp(seen.data(), seen.data() + sampled_bytes_, sampled_bytes_) != 0;
}

}  // namespace xferkit::detail
