#include "run/read_counters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "run/frame_names.hpp"
#include "util/units.hpp"

namespace xferkit::run {
namespace {

using preload::overhead;
using preload::shared_counters;
using preload::waste;

// In the order of their enumerations.
constexpr std::array<const char*, preload::heading_count> direction_names{"upload", "download",
                                                                          "unstated"};
constexpr std::array<const char*, preload::route_count> route_names{
    "staged",        "small", "pinned",    "captured", "early",  "compared",
    "driver_faster", "busy",  "no_memory", "unusual",  "failed", "pinned_once"};
constexpr std::array<const char*, preload::waste_count> waste_names{
    "repeated_upload", "unchanged_download", "small_copies"};
constexpr std::array<const char*, preload::overhead_count> overhead_names{
    "pinning", "allocating", "allocating_managed", "freeing", "own_pinning", "own_unpinning"};
constexpr std::array<const char*, preload::pin_obstacle_count> obstacle_texts{
    "userfaultfd cannot watch its pages here; that needs Linux 5.11, and a container may forbid it",
    "it is shared, read-only or mapped from a file, so its pages could change unseen",
    "another library watches its pages with userfaultfd",
    "--pin-limit had no room",
    "the driver refused to pin it",
    "kernels on this machine can read pageable memory directly, and could meet a stale pin",
    "a graph or an uncounted copy function may use it"};

constexpr std::size_t least_copies_in_a_storm = 100;

amount amount_of(const preload::copy_counters& counted) {
  return {counted.count, counted.bytes, static_cast<double>(counted.nanoseconds) * 1e-9};
}

amount amount_of(const shared_counters& counters, overhead kind) {
  return amount_of(counters.overheads[static_cast<std::size_t>(kind)]);
}

template <class Slot>
std::string_view text_of(const Slot& slot) {
  return {slot.text.data(), ::strnlen(slot.text.data(), slot.text.size())};
}

void read_copies(const shared_counters& counters, outcome& seen) {
  for (std::size_t way = 0; way < preload::heading_count; ++way) {
    for (std::size_t taken = 0; taken < preload::route_count; ++taken) {
      const amount total = amount_of(counters.copies[way][taken]);
      if (total.count != 0)
        seen.copies.push_back({direction_names[way], route_names[taken], total});
    }
  }
  for (std::size_t kind = 0; kind < preload::overhead_count; ++kind) {
    const amount total = amount_of(counters.overheads[kind]);
    if (total.count != 0) seen.other_calls.push_back({overhead_names[kind], total});
  }
}

/// Seconds a byte, at the nearest size at which the driver was timed, in the other direction if
/// need be; or 0. The time of a copy under 1 MiB is too much that of its call to price a larger
/// one.
double driver_cost_near(const shared_counters& counters, std::size_t way, std::size_t index) {
  const std::size_t least_index = std::min<std::size_t>(index, 20);
  for (const preload::size_classes* sizes : {&counters.sizes[way], &counters.sizes[1 - way]}) {
    for (std::size_t distance = 0; distance < sizes->size(); ++distance) {
      for (const std::size_t other : {index + distance, index - distance}) {
        if (other < least_index || other >= sizes->size()) continue;
        const std::uint64_t cost = (*sizes)[other].least_driver_cost;
        if (cost != 0) return static_cast<double>(cost) * 1e-15;
      }
    }
  }
  return 0;
}

void read_savings(const shared_counters& counters, outcome& seen) {
  saving sum{amount_of(counters, overhead::own_pinning).seconds +
             amount_of(counters, overhead::own_unpinning).seconds};
  std::size_t unpriced_bytes = 0;
  for (std::size_t way = 0; way < counters.sizes.size(); ++way) {
    for (std::size_t i = 0; i < counters.sizes[way].size(); ++i) {
      const amount sped_up = amount_of(counters.sizes[way][i].sped_up);
      const double cost = driver_cost_near(counters, way, i);
      if (cost == 0) {
        unpriced_bytes += sped_up.bytes;
        continue;
      }
      sum.seconds += sped_up.seconds;
      sum.driver_seconds += cost * static_cast<double>(sped_up.bytes);
    }
  }
  if (sum.driver_seconds != 0) seen.saved = sum;
  if (unpriced_bytes != 0) {
    seen.notes.push_back(
        fmt::format("the time saved on {} is not known, as the driver was never timed",
                    detail::readable_size(unpriced_bytes)));
  }
  if (counters.pin_would_save != 0) {
    seen.pin_would_save_seconds = static_cast<double>(counters.pin_would_save) * 1e-9;
  }
}

void read_findings(const shared_counters& counters, outcome& seen) {
  std::vector<std::string_view> stacks;
  for (const preload::site_counters& site : counters.sites) {
    if (site.ready == 0) continue;
    for (std::size_t kind = 0; kind < preload::waste_count; ++kind) {
      finding found{waste_names[kind], "keep", amount_of(site.wasted[kind])};
      const bool storm = static_cast<waste>(kind) == waste::small_copies;
      if (found.total.count < (storm ? least_copies_in_a_storm : 1)) continue;
      if (storm) {
        found.remedy = site.small_sizes_differ != 0 ? "list" : "rows";
      } else if (const amount timed = amount_of(site.transfers); timed.bytes != 0) {
        found.transfer_seconds = timed.seconds * static_cast<double>(found.total.bytes) /
                                 static_cast<double>(timed.bytes);
      }
      seen.findings.push_back(found);
      stacks.push_back(text_of(site));
    }
  }
  const frame_names names(stacks);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    named_stack named = names.describe(stacks[i]);
    seen.findings[i].stack = std::move(named.frames);
    seen.findings[i].place = std::move(named.place);
  }
  std::stable_sort(
      seen.findings.begin(), seen.findings.end(),
      [](const finding& a, const finding& b) { return a.cost_seconds() > b.cost_seconds(); });

  if (names.lacks_tool()) seen.notes.emplace_back("install addr2line to see functions and lines");
  if (counters.lost_sites != 0) {
    seen.notes.emplace_back("some waste is missing, as there was no room to record its call sites");
  }
  if (const amount managed = amount_of(counters, overhead::managed); managed.count != 0) {
    seen.notes.push_back(fmt::format(
        "the program allocated {} of managed memory, which moves by page faults that cannot be "
        "seen here; Nsight Systems shows them",
        detail::readable_size(managed.bytes)));
  }
}

void read_gaps(const shared_counters& counters, outcome& seen) {
  for (const preload::unknown_function& function : counters.unknown_functions) {
    if (function.ready == 0) continue;
    seen.notes.push_back(
        fmt::format("copies through {} were left alone, and are not counted (calls: {})",
                    text_of(function), function.calls.load()));
  }
  for (std::size_t cause = 0; cause < obstacle_texts.size(); ++cause) {
    if ((counters.pin_obstacles >> cause & 1) == 0) continue;
    seen.notes.push_back(std::string("some reused memory was not pinned: ") +
                         obstacle_texts[cause]);
  }
}

}  // namespace

void read_counters(const shared_counters& counters, outcome& seen) {
  read_copies(counters, seen);
  read_savings(counters, seen);
  if (seen.analysed) read_findings(counters, seen);
  read_gaps(counters, seen);
}

}  // namespace xferkit::run
