#include "power/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string_view>

#include "util/printable.hpp"
#include "util/units.hpp"

namespace xferkit::power {
namespace {

using detail::fixed_point;

/// Below this share of the run, faster copies would hardly be noticed.
constexpr double notable_copy_share = 0.05;

constexpr std::array<std::string_view, copy_kind_count> copy_labels{
    "pageable upload", "pageable download", "pinned upload", "pinned download"};

std::string percent_text(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string signed_percent(double ratio) {
  return (ratio >= 1 ? "+" : "-") + percent_text(std::abs(ratio - 1));
}

/// With at least three significant digits.
std::string figure_text(std::optional<double> value, const std::string& unit) {
  if (!value) return "unavailable";
  const int magnitude = *value > 0 ? static_cast<int>(std::floor(std::log10(*value))) : 2;
  return fixed_point(*value, std::max(0, 2 - magnitude)) + unit;
}

void print_row(std::ostream& stream, std::string_view label, const std::string& text) {
  stream << detail::hanging(fmt::format("  {:21}", label), text, 76);
}

std::string copy_text(const copy_total& total) {
  if (total.count == 0) return "none";
  std::string text =
      fmt::format("{} in {} {}, {}", detail::readable_size(total.bytes), total.count,
                  total.count == 1 ? "copy" : "copies", detail::readable_seconds(total.seconds));
  if (total.seconds > 0) {
    text += ", " + figure_text(static_cast<double>(total.bytes) / total.seconds / 1e9, " GB/s");
  }
  return text;
}

std::string decision_text(const detail::cap_decision& search) {
  const std::string when = fmt::format("at {:.1f} s: ", search.seconds);
  if (search.chosen.cap_watts == search.reference.cap_watts) return when + "no cap did better";
  const double time = search.reference.point.rate / search.chosen.point.rate;
  const double energy = time * search.chosen.point.watts / search.reference.point.watts;
  return fmt::format("{}{:.0f} W; energy {} and time {} a launch, in the trials", when,
                     search.chosen.cap_watts, signed_percent(energy), signed_percent(time));
}

void print_capping(std::ostream& stream, const capping_summary& capping) {
  if (!capping.applied) {
    print_row(stream, "power cap", "not applied");
    return;
  }
  print_row(
      stream, "power cap",
      fmt::format("{} search for {}, from a limit of {:.0f} W", to_string(capping.options.search),
                  to_string(capping.options.objective), capping.original_watts));
  for (const detail::cap_decision& search : capping.searches) {
    print_row(stream, "", decision_text(search));
  }
  if (capping.searches.empty()) {
    print_row(stream, "", "no search finished: the program was too short or never steady");
  }
}

}  // namespace

std::optional<double> run_summary::joules() const {
  if (gpus.empty()) return std::nullopt;
  double sum = 0;
  for (const gpu_usage& gpu : gpus) {
    if (!gpu.joules) return std::nullopt;
    sum += *gpu.joules;
  }
  return sum;
}

std::optional<double> run_summary::mean_watts() const {
  if (const std::optional<double> energy = joules()) return *energy / seconds;
  return std::nullopt;
}

std::optional<double> run_summary::launches_per_second() const {
  if (launches) return static_cast<double>(*launches) / seconds;
  return std::nullopt;
}

std::optional<double> run_summary::joules_per_launch() const {
  std::uint64_t metered = 0;
  for (const gpu_usage& gpu : gpus) metered += gpu.launches;
  const std::optional<double> energy = joules();
  if (energy && metered > 0) return *energy / static_cast<double>(metered);
  return std::nullopt;
}

std::string run_summary::verdict() const {
  if (!copies) return {};
  const auto share = [this](copy_kind up, copy_kind down) {
    return ((*copies)[static_cast<std::size_t>(up)].seconds +
            (*copies)[static_cast<std::size_t>(down)].seconds) /
           seconds;
  };
  const double pageable = share(copy_kind::pageable_upload, copy_kind::pageable_download);
  const double pinned = share(copy_kind::pinned_upload, copy_kind::pinned_download);
  const std::string facts = "Copies add up to " + percent_text(pageable + pinned) + " of the run";
  if (pageable + pinned < notable_copy_share) return facts + ", so they are not its problem.";
  if (pageable >= pinned) {
    return facts + ", mostly of pageable memory. Pinning or pipelining them should help.";
  }
  return facts + ", mostly of pinned memory. Overlap them with kernels, or move fewer bytes.";
}

std::ostream& operator<<(std::ostream& stream, const run_summary& summary) {
  stream << "xferkit power: " << detail::printable(summary.program.front())
         << (summary.outcome.signal != 0
                 ? fmt::format(" was ended by signal {}", summary.outcome.signal)
                 : fmt::format(" exited with status {}", summary.outcome.status))
         << " after " << detail::readable_seconds(summary.seconds) << '\n';
  for (const gpu_usage& gpu : summary.gpus) {
    print_row(stream, "GPU", gpu.name + ", " + gpu.uuid);
    if (summary.gpus.size() == 1) continue;
    print_row(stream, "",
              fmt::format("{}, {} launches", figure_text(gpu.joules, " J"), gpu.launches));
  }
  print_row(stream, "energy", figure_text(summary.joules(), " J"));
  print_row(stream, "mean power", figure_text(summary.mean_watts(), " W"));
  print_row(stream, "launches",
            summary.launches ? std::to_string(*summary.launches) : "unavailable");
  print_row(stream, "launches per second", figure_text(summary.launches_per_second(), ""));
  print_row(stream, "joules per launch", figure_text(summary.joules_per_launch(), ""));
  if (summary.copies) {
    for (std::size_t kind = 0; kind < copy_kind_count; ++kind) {
      print_row(stream, copy_labels[kind], copy_text((*summary.copies)[kind]));
    }
    print_row(stream, "verdict", summary.verdict());
  }
  if (summary.capping) print_capping(stream, *summary.capping);
  for (const std::string& note : summary.notes) print_row(stream, "note", note);
  return stream;
}

}  // namespace xferkit::power
