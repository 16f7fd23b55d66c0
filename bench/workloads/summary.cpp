#include "summary.hpp"

#include <algorithm>
#include <ostream>

#include "util/columns.hpp"
#include "util/units.hpp"

namespace xferkit::bench {

summary::summary(const std::vector<variant>& variants) {
  for (const variant& way : variants) {
    if (way.is == variant::kind::named_plan) named_plans_.push_back(&way);
  }
}

void summary::add(const scenario& where, const variant& way, measurement result) {
  auto found = std::find_if(rows_.begin(), rows_.end(),
                            [&](const row& each) { return each.where == &where; });
  if (found == rows_.end()) found = rows_.insert(found, {&where, {}});
  const auto slower = std::find_if(found->entries.begin(), found->entries.end(), [&](auto& each) {
    return each.result.median_seconds > result.median_seconds;
  });
  found->entries.insert(slower, {&way, std::move(result)});
}

const summary::entry* summary::row::find(const variant* way) const {
  std::vector<const entry*> repeats;  // Sorted by time, as the entries are.
  for (const entry& each : entries) {
    if (each.way == way) repeats.push_back(&each);
  }
  return repeats.empty() ? nullptr : repeats[repeats.size() / 2];
}

const summary::entry* summary::row::fastest(std::initializer_list<variant::kind> kinds) const {
  for (const entry& each : entries) {
    const bool wanted = std::find(kinds.begin(), kinds.end(), each.way->is) != kinds.end();
    if (wanted && find(each.way) == &each) return &each;
  }
  return nullptr;
}

std::vector<std::string> summary::row::cells(const std::vector<const variant*>& plans) const {
  using kind = variant::kind;
  const auto time = [](const entry* of) {
    return of != nullptr ? detail::readable_seconds(of->result.median_seconds) : "-";
  };
  const auto ratio = [](const entry* a, const entry* b) {
    if (a == nullptr || b == nullptr) return std::string("-");
    return detail::fixed_point(a->result.median_seconds / b->result.median_seconds, 2);
  };
  const auto rate = [this](const entry* of) {
    if (of == nullptr) return std::string("-");
    const double gigabytes = static_cast<double>(where->bytes) / 1e9;
    return detail::fixed_point(gigabytes / of->result.median_seconds, 1);
  };
  const entry* floor = fastest({kind::floor});
  const entry* plain = fastest({kind::naive});
  const entry* by_hand = fastest({kind::naive, kind::hand_written});
  const entry* tuned = fastest({kind::tuned});
  std::vector<std::string> texts{where->recipe.name,
                                 detail::exact_size(where->bytes),
                                 std::string(to_string(where->memory)),
                                 time(floor),
                                 time(plain),
                                 time(by_hand),
                                 by_hand != nullptr ? by_hand->way->name : "-",
                                 time(fastest({kind::untuned})),
                                 time(tuned),
                                 rate(tuned),
                                 ratio(floor, tuned),
                                 ratio(plain, tuned),
                                 ratio(tuned, by_hand)};
  for (const variant* way : plans) texts.push_back(time(find(way)));
  texts.push_back(tuned != nullptr ? tuned->result.label : "-");
  return texts;
}

void summary::print_least_gain(std::ostream& stream) const {
  const scenario* worst = nullptr;
  double least = 0;
  for (const row& each : rows_) {
    const entry* plain = each.fastest({variant::kind::naive});
    const entry* tuned = each.fastest({variant::kind::tuned});
    if (plain == nullptr || tuned == nullptr) continue;
    const double gain = plain->result.median_seconds / tuned->result.median_seconds;
    if (worst == nullptr || gain < least) {
      worst = each.where;
      least = gain;
    }
  }
  if (worst == nullptr) return;
  stream << "The least naive/tuned is " << detail::fixed_point(least, 2) << ", for "
         << worst->recipe.name << " at " << detail::exact_size(worst->bytes) << " from "
         << to_string(worst->memory) << " memory.\n";
}

void summary::print(std::ostream& stream, const device_info& device) const {
  if (rows_.empty()) return;
  std::vector<std::string> headings{"workload",    "size",        "memory",    "floor", "naive",
                                    "by hand",     "variant",     "untuned",   "tuned", "GB/s",
                                    "floor/tuned", "naive/tuned", "tuned/hand"};
  for (const variant* way : named_plans_) headings.push_back(way->named.text());
  headings.emplace_back("plan");
  std::vector<std::vector<std::string>> table{headings};
  for (const row& each : rows_) table.push_back(each.cells(named_plans_));

  stream << "\nMedian wall times on " << device.name << ", with " << device.threads << " threads\n";
  detail::print_columns(stream, table);
  print_least_gain(stream);
}

}  // namespace xferkit::bench
