#include "run/supervise.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "launch/launch.hpp"
#include "launch/shared_memory.hpp"
#include "preload/counters.hpp"
#include "run/frame_names.hpp"
#include "util/process.hpp"

namespace xferkit::run {
namespace {

using preload::shared_counters;
using preload::waste;

// In the order of their enumerations.
constexpr std::array<const char*, preload::heading_count> direction_names{"upload", "download",
                                                                          "unstated"};
constexpr std::array<const char*, preload::route_count> route_names{
    "staged",        "small", "pinned",    "captured", "early", "compared",
    "driver_faster", "busy",  "no_memory", "unusual",  "failed"};
constexpr std::array<const char*, preload::waste_count> waste_names{
    "repeated_upload", "unchanged_download", "small_copies"};

constexpr std::size_t least_copies_in_a_storm = 100;

amount amount_of(const preload::copy_counters& counted) {
  return {counted.count, counted.bytes, static_cast<double>(counted.nanoseconds) * 1e-9};
}

std::vector<copy_group> copy_groups(const shared_counters& counters) {
  std::vector<copy_group> groups;
  for (std::size_t way = 0; way < preload::heading_count; ++way) {
    for (std::size_t taken = 0; taken < preload::route_count; ++taken) {
      const amount total = amount_of(counters.copies[way][taken]);
      if (total.count != 0) groups.push_back({direction_names[way], route_names[taken], total});
    }
  }
  return groups;
}

std::vector<finding> findings_in(const shared_counters& counters) {
  frame_names names;
  std::vector<finding> findings;
  for (const preload::site_counters& site : counters.sites) {
    if (site.ready == 0) continue;
    const std::string_view stack(site.stack.data(),
                                 ::strnlen(site.stack.data(), site.stack.size()));
    for (std::size_t kind = 0; kind < preload::waste_count; ++kind) {
      const amount total = amount_of(site.wasted[kind]);
      const bool storm = static_cast<waste>(kind) == waste::small_copies;
      if (total.count < (storm ? least_copies_in_a_storm : 1)) continue;
      const char* gathering = site.small_sizes_differ != 0 ? "list" : "rows";
      findings.push_back(
          {waste_names[kind], storm ? gathering : "keep", total, names.describe(stack)});
    }
  }
  std::stable_sort(findings.begin(), findings.end(), [](const finding& a, const finding& b) {
    return a.total.seconds > b.total.seconds;
  });
  return findings;
}

std::vector<std::string> notes_on(const shared_counters& counters) {
  std::vector<std::string> notes;
  if (counters.unknown_calls != 0) {
    notes.emplace_back(
        "the program uses functions of a later CUDA than this xferkit knows; copies made through "
        "them were left alone, and are not counted");
  }
  if (counters.lost_sites != 0) {
    notes.emplace_back("some waste is missing, as there was no room to record its call sites");
  }
  return notes;
}

}  // namespace

outcome supervise(const std::vector<std::string>& program, bool analyse) {
  using event = launch::child_process::event;

  std::string library = launch::find_own_library("libxferkit_preload.so");
  if (library.empty()) {
    throw error(errc::bad_file, "libxferkit_preload.so is missing from the folder lib/xferkit");
  }
  // LD_PRELOAD has no way to quote its separators.
  const detail::file_descriptor opened(library, O_RDONLY);
  if (library.find_first_of(" :$") != std::string::npos) {
    library = launch::path_for_descendants(opened.get());
  }
  // Last, as a sanitizer's runtime must stay first.
  if (const auto others = detail::environment_text("LD_PRELOAD")) library = *others + ':' + library;

  launch::child_process child(program);
  const launch::shared_memory<shared_counters> counters;
  counters->analyse = analyse ? 1 : 0;
  const detail::stopwatch clock;
  child.start(launch::environment_with(
      {{"LD_PRELOAD", library}, {preload::counters_variable, counters.path()}}));
  for (event next = event::none; next != event::ended; next = child.wait()) {
    if (next == event::suspending) launch::child_process::suspend_self();
  }

  outcome seen{program, child.outcome(), clock.seconds(), counters->processes};
  seen.copies = copy_groups(*counters);
  seen.analysed = analyse;
  if (analyse) seen.findings = findings_in(*counters);
  seen.notes = notes_on(*counters);
  return seen;
}

}  // namespace xferkit::run
