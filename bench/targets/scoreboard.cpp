#include "scoreboard.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

#include "util/columns.hpp"
#include "util/units.hpp"

namespace xferkit::targets {

void scoreboard::add(const claim& promised, double value, std::string where) {
  auto found = std::find_if(rows_.begin(), rows_.end(),
                            [&](const row& each) { return each.promised.text == promised.text; });
  if (found == rows_.end()) found = rows_.insert(found, {promised, {}});
  found->scores.push_back({value, promised.limit, std::move(where)});
}

double scoreboard::row::margin(const score& of) const {
  return promised.is == claim::bound::at_least ? of.value - of.limit : of.limit - of.value;
}

std::vector<std::string> scoreboard::row::cells(bool judge) const {
  const std::string cases = std::to_string(scores.size());
  score shown = *std::min_element(scores.begin(), scores.end(),
                                  [&](auto& a, auto& b) { return margin(a) < margin(b); });
  if (promised.how == claim::judged::by_mean) {
    shown = {0, promised.limit, "mean of " + cases};
    for (const score& each : scores) shown.value += each.value / static_cast<double>(scores.size());
  } else if (scores.size() > 1) {
    shown.where = "worst of " + cases + (shown.where.empty() ? "" : ": " + shown.where);
  }

  std::string verdict = margin(shown) >= 0 ? "met" : "MISSED";
  const auto misses =
      std::count_if(scores.begin(), scores.end(), [&](auto& each) { return margin(each) < 0; });
  if (promised.how == claim::judged::by_worst && misses > 1) {
    verdict += " " + std::to_string(misses) + " times";
  }
  const auto amount = [&](double value) { return detail::fixed_point(value, 2) + promised.unit; };
  const std::string relation = promised.is == claim::bound::at_least ? ">= " : "<= ";
  return {promised.text, amount(shown.value), relation + amount(shown.limit), judge ? verdict : "-",
          shown.where};
}

void scoreboard::print(std::ostream& stream, bool judge) const {
  if (rows_.empty()) return;
  std::vector<std::vector<std::string>> table{{"claim", "measured", "target", "verdict", "case"}};
  for (const row& each : rows_) table.push_back(each.cells(judge));
  detail::print_columns(stream, table);
}

}  // namespace xferkit::targets
