#include "tune/verify/observers.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_stretches = 1024;
constexpr std::size_t most_sample_bytes = 4 * kib;

}  // namespace

event event_stock::record(std::size_t index, queue on) {
  while (events_.size() <= index) events_.push_back(queues_.create_event(true));
  queues_.record(events_[index], on);
  return events_[index];
}

void timeline_recorder::entering(activity::lane lane, queue on, std::size_t chunk) {
  open_ = stretches_.size() < most_stretches;
  if (open_) stretches_.push_back({lane, chunk, events_.record(2 * stretches_.size(), on), {}});
}

void timeline_recorder::leaving(activity::lane /*lane*/, queue on) {
  if (open_) stretches_.back().end = events_.record(2 * stretches_.size() - 1, on);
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

void poisoner::sees_input(std::size_t buffer, std::byte* first) {
  inputs_.resize(std::max(inputs_.size(), buffer + 1));
  inputs_[buffer] = first;
}

void poisoner::entering(activity::lane lane, queue on, std::size_t chunk) {
  constexpr std::size_t most_timed_chunks = 64;  // Events would slow a run of many chunks down.
  if (lane != activity::lane::kernel) return;
  if (chunks_++ < most_timed_chunks) timeline_recorder::entering(lane, on, chunk);
  if (chunk == 0) in_function_.emplace();
}

void poisoner::leaving(activity::lane lane, queue on) {
  if (in_function_) call_seconds_ = std::exchange(in_function_, std::nullopt)->seconds();
  timeline_recorder::leaving(lane, on);
}

double poisoner::kernel_seconds() const {
  const std::vector<activity> kernels = timeline();
  double seconds = 0;
  for (const activity& each : kernels) seconds += each.end_seconds - each.begin_seconds;
  if (kernels.empty()) return 0;
  return seconds * static_cast<double>(chunks_) / static_cast<double>(kernels.size());
}

allocation stream_probe::reserve(const bound_job& job, engine& machine) {
  if (!machine.device.description.runs_own_kernels) return {};
  const auto outputs = static_cast<std::size_t>(std::count_if(
      job.buffers.begin(), job.buffers.end(), std::mem_fn(&bound_buffer::is_written)));
  const std::size_t wanted = outputs * (sizeof(piece_copy) + 2 * most_sample_bytes);
  if (machine.memory.room(memory_kind::device) < 128 * wanted)
    machine.release_memory(memory_kind::device);
  return machine.memory.take(memory_kind::device,
                             std::min(wanted, machine.memory.room(memory_kind::device) / 128));
}

stream_probe::stream_probe(engine& machine, event_stock& events, std::byte poison,
                           double stall_seconds, allocation reserved)
    : poisoner(*machine.device.queues, events, poison),
      machine_(machine),
      stall_seconds_(stall_seconds),
      memory_(std::move(reserved)) {}

void stream_probe::before_function(const std::vector<written_window>& windows) {
  poisoner::before_function(windows);
  const std::size_t list_bytes = windows.size() * sizeof(piece_copy);
  if (std::exchange(stalled_, true) || !machine_.device.description.runs_own_kernels ||
      list_bytes > size_of(memory_)) {
    return;
  }
  const std::size_t sample_bytes =
      (size_of(memory_) - list_bytes) / std::max<std::size_t>(2 * windows.size(), 1);
  for (const written_window& window : windows)
    sampled_bytes_ += std::min(window.bytes, sample_bytes);
  std::byte* sample = memory_.get() + list_bytes;
  for (const written_window& window : windows) {
    const std::size_t bytes = std::min(window.bytes, sample_bytes);
    queues_.copy(queue::compute, sample, window.data, bytes);
    late_copies_.push_back({sample + sampled_bytes_, window.data, bytes});
    sample += bytes;
  }
  if (list_bytes != 0) queues_.copy(queue::compute, memory_.get(), late_copies_.data(), list_bytes);
  queues_.synchronize(queue::compute);
  queues_.copy_after(queue::compute, stall_seconds_,
                     reinterpret_cast<const piece_copy*>(memory_.get()), late_copies_.size());
}

void stream_probe::entering(activity::lane lane, queue /*on*/, std::size_t chunk) {
  if (lane == activity::lane::kernel && chunk == 0) in_function_.emplace();
}

// The host device calls the function later, on its own thread.
bool stream_probe::saw_synchronising() const {
  return !machine_.device.description.is_host() && call_seconds() > 0.9 * stall_seconds_;
}

bool stream_probe::saw_another_stream() {
  if (sampled_bytes_ == 0) return false;
  std::vector<std::byte> seen(2 * sampled_bytes_);
  machine_.copier.copy_unordered(seen.data(), late_copies_.front().to - sampled_bytes_,
                                 seen.size());
  return std::memcmp(seen.data(), seen.data() + sampled_bytes_, sampled_bytes_) != 0;
}

}  // namespace xferkit::detail
