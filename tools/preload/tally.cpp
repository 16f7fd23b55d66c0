#include "preload/tally.hpp"

#include "launch/map_counters.hpp"

namespace xferkit::preload {

shared_counters* watching_counters() noexcept {
  static auto* const counters = launch::map_counters<shared_counters>(counters_variable);
  return counters;
}

void add_copies(copy_counters& total, std::size_t count, std::size_t bytes,
                double seconds) noexcept {
  total.count.fetch_add(count, std::memory_order_relaxed);
  total.bytes.fetch_add(bytes, std::memory_order_relaxed);
  total.nanoseconds.fetch_add(static_cast<std::uint64_t>(seconds * 1e9), std::memory_order_relaxed);
}

void count_process() noexcept {
  static std::atomic<bool> counted{false};
  shared_counters* const counters = watching_counters();
  if (counters != nullptr && !counted && !counted.exchange(true)) ++counters->processes;
}

void count_overhead(overhead kind, std::size_t bytes, double seconds) noexcept {
  if (shared_counters* const counters = watching_counters()) {
    add_copies(counters->overheads[static_cast<std::size_t>(kind)], 1, bytes, seconds);
  }
}

void count_unknown_call(const char* name) noexcept {
  shared_counters* const counters = watching_counters();
  if (counters == nullptr) return;
  count_process();
  if (unknown_function* const slot = slot_for(counters->unknown_functions, name)) ++slot->calls;
}

void count_obstacle(pin_obstacle cause) noexcept {
  if (shared_counters* const counters = watching_counters()) {
    counters->pin_obstacles |= std::uint64_t{1} << static_cast<int>(cause);
  }
}

}  // namespace xferkit::preload
