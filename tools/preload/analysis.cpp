#include "preload/analysis.hpp"

#include <xxhash.h>

#include <exception>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>

#include "preload/call_site.hpp"
#include "preload/driver.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

// Below this, a copy's time is mostly that of the call.
constexpr std::size_t small_copy_bytes = 64 * detail::kib;
constexpr double longest_pause_in_a_storm = 1e-3;

/// What the last copy left in, or found in, each range of device memory.
class device_contents {
 public:
  /// Notes what a range holds, if that is known, and says whether it was noted to hold it already.
  bool exchange(const std::byte* first, std::size_t extent, std::optional<std::uint64_t> digest) {
    const std::lock_guard lock(mutex_);
    auto next = ranges_.lower_bound(first);
    const bool same = next != ranges_.end() && next->first == first &&
                      next->second.extent == extent && next->second.digest == digest;
    if (next != ranges_.begin() &&
        std::prev(next)->first + std::prev(next)->second.extent > first) {
      --next;
    }
    ranges_.erase(next, ranges_.lower_bound(first + extent));
    if (digest) ranges_[first] = {extent, *digest};
    return same;
  }

 private:
  struct range {
    std::size_t extent;
    std::uint64_t digest;
  };

  std::mutex mutex_;
  std::map<const std::byte*, range> ranges_;
};

std::uint64_t digest_of(const copy_call& call, const copy_side& host) {
  std::uint64_t digest = 0;
  for (std::size_t slice = 0; slice < call.slices; ++slice) {
    for (std::size_t row = 0; row < call.rows; ++row) {
      digest = XXH3_64bits_withSeed(host.base + slice * host.slice_pitch + row * host.pitch,
                                    call.row_bytes, digest);
    }
  }
  return digest;
}

site_counters* count_waste(waste kind, std::size_t bytes, double seconds,
                           shared_counters& counters) {
  site_counters* const site = current_site(counters);
  if (site == nullptr) {
    ++counters.lost_sites;
  } else {
    add_copies(site->wasted[static_cast<std::size_t>(kind)], 1, bytes, seconds);
  }
  return site;
}

/// Since this thread's last small copy, unless it has launched a kernel since.
[[gnu::tls_model("initial-exec")]] thread_local std::optional<detail::stopwatch> since_small_copy;

void watch_for_storm(std::size_t bytes, double seconds, shared_counters& counters) {
  if (since_small_copy && since_small_copy->seconds() - seconds < longest_pause_in_a_storm) {
    if (site_counters* const site = count_waste(waste::small_copies, bytes, seconds, counters)) {
      std::uint64_t first = 0;
      if (!site->first_small_bytes.compare_exchange_strong(first, bytes) && first != bytes) {
        site->small_sizes_differ = 1;
      }
    }
  }
  since_small_copy.emplace();
}

/// Notes what the device holds after a copy, and says whether it held that before. `readable`: the
/// host's side holds the copied bytes now.
bool changes_nothing(const copy_call& call, heading way, bool readable) {
  // Never destroyed: threads may copy while the process exits.
  static auto* const contents = new device_contents;
  const copy_side& device = call.device(way);
  if (readable && call.bytes() >= small_copy_bytes) {
    return contents->exchange(device.base, call.extent(device), digest_of(call, call.host(way)));
  }
  if (way == heading::up) contents->exchange(device.base, call.extent(device), std::nullopt);
  return false;
}

}  // namespace

analysed_call::analysed_call(const copy_list& calls, shared_counters& counters) noexcept
    : calls_(calls), counters_(counters) {
  if (calls.bytes() >= small_copy_bytes && !is_captured(calls.stream)) {
    timer_.emplace(calls.stream);
  }
}

void analysed_call::finish(copy_record record, double seconds) noexcept try {
  if (timer_) timer_->stop();
  if (!record.located || calls_.count > 1) locate(calls_, record, true);
  if (!record.located || record.bytes == 0 || is_captured(calls_.stream)) return;
  if (calls_.count == 1 && record.bytes < small_copy_bytes) {
    watch_for_storm(record.bytes, seconds, counters_);
  }

  // The driver makes a batch, or a queued download to pinned memory, in the background.
  const bool is_own_work = record.taken == route::staged || record.taken == route::pinned_once;
  const bool readable = calls_.blocking || record.way == heading::up || is_own_work ||
                        (record.pageable && !calls_.is_batch);
  const waste kind = record.way == heading::up ? waste::repeated_upload : waste::unchanged_download;
  site_counters* site = nullptr;
  for (const copy_call& each : calls_) {
    if (!changes_nothing(each, record.way, readable)) continue;
    const double share = static_cast<double>(each.bytes()) / static_cast<double>(record.bytes);
    site = count_waste(kind, each.bytes(), share * seconds, counters_);
  }
  if (site != nullptr && timer_) timer_->report_to(site->transfers, record.bytes);
} catch (const std::exception&) {
  ++counters_.lost_sites;
}

void note_launch() noexcept {
  since_small_copy.reset();
}

}  // namespace xferkit::preload
