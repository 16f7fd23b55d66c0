#include "preload/tally.hpp"

#include "launch/map_counters.hpp"

namespace xferkit::preload {
namespace {

shared_counters* join_counters() noexcept {
  auto* counters = launch::map_counters<shared_counters>(counters_variable);
  if (counters != nullptr) ++counters->processes;
  return counters;
}

}  // namespace

shared_counters* watching_counters() noexcept {
  static shared_counters* const counters = join_counters();
  return counters;
}

void add_copy(copy_counters& total, std::size_t bytes, double seconds) noexcept {
  total.count.fetch_add(1, std::memory_order_relaxed);
  total.bytes.fetch_add(bytes, std::memory_order_relaxed);
  total.nanoseconds.fetch_add(static_cast<std::uint64_t>(seconds * 1e9), std::memory_order_relaxed);
}

}  // namespace xferkit::preload
