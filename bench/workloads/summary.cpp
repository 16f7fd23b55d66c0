#include "summary.hpp"

#include <algorithm>
#include <iomanip>
#include <ostream>

#include "job/units.hpp"

namespace xferkit::bench {

void summary::add(const scenario& where, const variant& way, measurement result) {
  auto found = std::find_if(rows_.begin(), rows_.end(),
                            [&](const row& each) { return each.where == &where; });
  if (found == rows_.end()) found = rows_.insert(found, {&where, {}});
  const auto slower = std::find_if(found->entries.begin(), found->entries.end(), [&](auto& each) {
    return each.result.median_seconds > result.median_seconds;
  });
  found->entries.insert(slower, {&way, std::move(result)});
}

const summary::entry* summary::row::fastest(std::initializer_list<variant::kind> kinds) const {
  // The entries are sorted by time, so the answer is the first that is the middle of its repeats.
  for (auto each = entries.begin(); each != entries.end(); ++each) {
    if (std::find(kinds.begin(), kinds.end(), each->way->is) == kinds.end()) continue;
    const auto repeats = [&](const entry& other) { return other.way == each->way; };
    if (std::count_if(entries.begin(), each, repeats) ==
        std::count_if(entries.begin(), entries.end(), repeats) / 2) {
      return &*each;
    }
  }
  return nullptr;
}

std::vector<std::string> summary::row::cells() const {
  using kind = variant::kind;
  const auto time = [](const entry* of) {
    return of != nullptr ? detail::readable_seconds(of->result.median_seconds) : "-";
  };
  const auto ratio = [](const entry* a, const entry* b) {
    if (a == nullptr || b == nullptr) return std::string("-");
    return detail::fixed_point(a->result.median_seconds / b->result.median_seconds, 2);
  };
  const entry* plain = fastest({kind::naive});
  const entry* by_hand = fastest({kind::naive, kind::hand_written});
  const entry* tuned = fastest({kind::tuned});
  return {where->recipe.name,
          detail::exact_size(where->bytes),
          std::string(to_string(where->memory)),
          time(fastest({kind::floor})),
          time(plain),
          time(by_hand),
          by_hand != nullptr ? by_hand->way->name : "-",
          time(fastest({kind::untuned})),
          time(tuned),
          ratio(plain, tuned),
          ratio(tuned, by_hand),
          tuned != nullptr ? tuned->result.label : "-"};
}

void summary::print(std::ostream& stream, const device_info& device) const {
  if (rows_.empty()) return;
  std::vector<std::vector<std::string>> table{{"workload", "size", "memory", "floor", "naive",
                                               "by hand", "variant", "untuned", "tuned",
                                               "naive/tuned", "tuned/hand", "plan"}};
  for (const row& each : rows_) table.push_back(each.cells());
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }

  stream << "\nMedian wall times on " << device.name << ", with " << device.threads << " threads\n";
  for (const auto& cells : table) {
    for (std::size_t i = 0; i + 1 < cells.size(); ++i) {
      stream << std::left << std::setw(static_cast<int>(widths[i] + 2)) << cells[i];
    }
    stream << cells.back() << '\n';
  }
}

}  // namespace xferkit::bench
