#include "preload/savings.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <new>

#include "preload/driver.hpp"
#include "preload/pin_cache.hpp"
#include "preload/reuse_ledger.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

constexpr double pinned_call_seconds = 10e-6;
// A time that may include a wait for kernels counts as no slower than this. It is also about the
// rate of the copy through spare memory.
constexpr double one_core_bytes_a_second = 10e9;
// The link needs a descriptor for each row, so pinning does little for narrower ones.
constexpr std::size_t least_row_bytes = 4096;

void note_drivers_time(size_class& sizes, std::size_t bytes, double seconds) {
  const auto cost = static_cast<std::uint64_t>(seconds / static_cast<double>(bytes) * 1e15) + 1;
  std::uint64_t least = sizes.least_driver_cost;
  while ((least == 0 || cost < least) &&
         !sizes.least_driver_cost.compare_exchange_weak(least, cost)) {
  }
}

std::size_t highest_bit(std::size_t bytes) {
  return static_cast<std::size_t>(63 - __builtin_clzll(bytes));
}

// Staging that is plainly faster is never compared with the driver. So once it has saved many times
// what this takes, the driver is timed on a piece of the copy's device memory, which is only read.
void time_driver_once(const copy_list& calls, heading way, shared_counters& counters) {
  constexpr std::size_t bytes_worth_timing = 64 * detail::mib;
  static std::atomic<std::size_t> bytes_sped_up{0};
  static std::atomic<bool> is_timed{false};
  static std::array<std::byte, 4 * detail::mib> target;  // No pin can lie here.
  const copy_call& call = *calls.first;
  const std::size_t bytes = std::min(call.row_bytes, target.size());
  bytes_sped_up += calls.bytes();
  if (is_timed || bytes_sped_up < bytes_worth_timing || bytes < detail::mib) return;
  const relaxed_capture relaxed;
  if (driver().query_stream(calls.stream) != CUDA_SUCCESS || is_timed.exchange(true)) return;
  size_class& sizes = counters.sizes[static_cast<std::size_t>(heading::down)][highest_bit(bytes)];
  for (int i = 0; i < 2; ++i) {
    const detail::stopwatch clock;
    if (driver().copy(detail::address_of(target.data()), detail::address_of(call.device(way).base),
                      bytes, calls.stream) == CUDA_SUCCESS &&
        i != 0) {
      note_drivers_time(sizes, bytes, clock.seconds());
    }
  }
}

// `--pin` waits until a range has lost what a pin costs, and then pays that too.
void count_pin_advice(address_range range, double gain_seconds, shared_counters& counters) {
  // Never destroyed: threads may copy while the process exits.
  static auto* const mutex = new std::mutex;
  static auto* const ledger = new reuse_ledger;
  const std::lock_guard lock(*mutex);
  reuse& account = ledger->note(range, gain_seconds);
  const double price = 2 * ledger->pin_seconds(range.bytes());
  if (account.gain_seconds <= price) return;
  if (account.copies > least_copies_before_a_pin) {
    counters.pin_would_save += static_cast<std::uint64_t>((account.gain_seconds - price) * 1e9);
  }
  account.gain_seconds = price;
}

}  // namespace

double gain_by_pinning(const copy_list& calls, const copy_call& one, const copy_record& record,
                       double seconds) {
  const auto bytes = static_cast<double>(one.bytes());
  const double by_one_core = bytes / one_core_bytes_a_second;
  if (calls.return_early(record.way) && !record.waited) return -by_one_core;
  if (one.row_bytes < least_row_bytes) return 0;
  double taken = (seconds + record.unfinished_seconds) * bytes / static_cast<double>(record.bytes);
  if (!record.waited) taken = std::min(taken, pinned_call_seconds + by_one_core);
  return taken - pinned_call_seconds - bytes / link_bytes_a_second;
}

void count_savings(const copy_list& calls, const copy_record& record, double seconds,
                   shared_counters& counters) noexcept try {
  if (record.bytes == 0 || record.taken == route::captured) return;
  std::size_t rows = 0;
  for (const copy_call& each : calls) rows += each.rows * each.slices;
  size_class& sizes =
      counters.sizes[static_cast<std::size_t>(record.way)][highest_bit(record.bytes / rows)];
  if (record.taken == route::staged || record.taken == route::pinned_once) {
    add_copies(sizes.sped_up, calls.count, record.bytes, seconds);
    time_driver_once(calls, record.way, counters);
  } else if (record.waited && !record.concealed) {
    note_drivers_time(sizes, record.bytes, seconds + record.unfinished_seconds);
  }

  if (pin_cache::of_process() != nullptr) return;
  for (const copy_call& each : calls) {
    if (each.bytes() < least_examined_bytes) continue;
    count_pin_advice(each.span(each.host(record.way)),
                     gain_by_pinning(calls, each, record, seconds), counters);
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only advice is lost.
}

}  // namespace xferkit::preload
