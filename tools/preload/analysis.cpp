#include "preload/analysis.hpp"

#include <xxhash.h>

#include <iterator>
#include <map>
#include <mutex>
#include <optional>

#include "preload/call_site.hpp"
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
    add_copy(site->wasted[static_cast<std::size_t>(kind)], bytes, seconds);
  }
  return site;
}

void watch_for_storm(std::size_t bytes, double seconds, shared_counters& counters) {
  thread_local std::optional<detail::stopwatch> since_last;
  if (since_last && since_last->seconds() - seconds < longest_pause_in_a_storm) {
    if (site_counters* const site = count_waste(waste::small_copies, bytes, seconds, counters)) {
      std::uint64_t first = 0;
      if (!site->first_small_bytes.compare_exchange_strong(first, bytes) && first != bytes) {
        site->small_sizes_differ = 1;
      }
    }
  }
  since_last.emplace();
}

}  // namespace

void analyse(const copy_call& call, heading way, bool readable, double seconds,
             shared_counters& counters) {
  // Never destroyed: threads may copy while the process exits.
  static auto* const contents = new device_contents;
  const copy_side& device = call.device(way);
  const bool small = call.bytes() < small_copy_bytes;
  if (small) watch_for_storm(call.bytes(), seconds, counters);
  if (small || !readable) {
    if (way == heading::up) contents->exchange(device.base, call.extent(device), std::nullopt);
  } else if (contents->exchange(device.base, call.extent(device),
                                digest_of(call, call.host(way)))) {
    count_waste(way == heading::up ? waste::repeated_upload : waste::unchanged_download,
                call.bytes(), seconds, counters);
  }
}

}  // namespace xferkit::preload
