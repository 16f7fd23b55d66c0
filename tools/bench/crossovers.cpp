#include "bench/crossovers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <map>
#include <ostream>
#include <set>
#include <string_view>

#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {
namespace {

/// 0 for the method that asks least of a program. Write-combined memory asks most: the CPU reads it
/// very slowly.
std::ptrdiff_t intricacy(std::string_view method) {
  constexpr std::array<std::string_view, 7> plainest_first{
      "pageable",       "pinned",           "registered",    "mapped_kernel",
      "managed_demand", "managed_prefetch", "write_combined"};
  return std::find(plainest_first.begin(), plainest_first.end(), method) - plainest_first.begin();
}

void keep_plainest(std::map<std::string, double>& ratios) {
  std::ptrdiff_t least = std::numeric_limits<std::ptrdiff_t>::max();
  for (const auto& entry : ratios) least = std::min(least, intricacy(entry.first));
  for (auto entry = ratios.begin(); entry != ratios.end();) {
    entry = intricacy(entry->first) == least ? std::next(entry) : ratios.erase(entry);
  }
}

/// The plainest methods that tie for the best at one size, each with its time over the fastest.
struct front {
  std::size_t size;
  std::map<std::string, double> ratios;
};

std::vector<front> fronts_of(const std::vector<timing>& timings, const std::string& group) {
  std::map<std::size_t, std::map<std::string, std::vector<double>>> samples;
  std::set<std::string> methods;
  for (const timing& each : timings) {
    if (each.group != group) continue;
    samples[each.size][each.method].push_back(each.seconds);
    methods.insert(each.method);
  }
  if (methods.size() < 2) return {};

  std::vector<front> fronts;
  for (const auto& [size, by_method] : samples) {
    double fastest = std::numeric_limits<double>::infinity();
    for (const auto& entry : by_method) fastest = std::min(fastest, detail::median(entry.second));
    front& added = fronts.emplace_back(front{size, {}});
    for (const auto& [method, seconds] : by_method) {
      const double typical = detail::median(seconds);
      const double ratio = typical == fastest ? 1 : typical / fastest;
      if (ratio <= tie_factor) added.ratios[method] = ratio;
    }
    keep_plainest(added.ratios);
  }
  return fronts;
}

struct streak {
  std::string method;
  std::size_t length = 0;
  double ratio_sum = 0;
};

/// The method that stays in front the longest from `first` on; of equals, the fastest.
streak longest_streak(const std::vector<front>& fronts, std::size_t first) {
  streak best;
  for (const auto& entry : fronts[first].ratios) {
    streak run{entry.first};
    for (std::size_t i = first; i < fronts.size() && fronts[i].ratios.count(run.method) != 0; ++i) {
      ++run.length;
      run.ratio_sum += fronts[i].ratios.at(run.method);
    }
    if (run.length > best.length || (run.length == best.length && run.ratio_sum < best.ratio_sum)) {
      best = run;
    }
  }
  return best;
}

}  // namespace

std::vector<lead> find_leads(const std::vector<timing>& timings) {
  std::vector<lead> leads;
  std::set<std::string> seen;
  for (const timing& each : timings) {
    if (!seen.insert(each.group).second) continue;
    const std::vector<front> fronts = fronts_of(timings, each.group);
    for (std::size_t first = 0; first < fronts.size();) {
      const streak best = longest_streak(fronts, first);
      leads.push_back(
          {each.group, best.method, fronts[first].size, fronts[first + best.length - 1].size});
      first += best.length;
    }
  }
  return leads;
}

void print_leads(std::ostream& stream, const std::vector<lead>& leads) {
  if (leads.empty()) return;
  stream << "\nThe best method for one transfer, by size (for 2-D, by the width of a row).\n"
         << fmt::format(
                "Methods within {:.0f}% of the fastest count as ties, and the plainest is named.\n",
                100 * (tie_factor - 1));
  std::string group;
  for (const lead& each : leads) {
    std::string sizes = detail::readable_size(each.first_size);
    if (each.last_size != each.first_size) sizes += " to " + detail::readable_size(each.last_size);
    stream << fmt::format("  {:9}{:22}{}\n", each.group == group ? "" : each.group, sizes,
                          each.method);
    group = each.group;
  }
  const auto needs_reading = [](const lead& each) {
    return each.method == "write_combined" && each.group != "up";
  };
  if (std::any_of(leads.begin(), leads.end(), needs_reading)) {
    stream << "The CPU reads write-combined memory very slowly, which these times leave out.\n";
  }
}

}  // namespace xferkit::microbench
