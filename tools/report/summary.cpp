#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "tune/explain/format.hpp"
#include "util/statistics.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::render {
namespace {

using detail::fixed_point;

constexpr auto figure_side = table::align::right;

double winning_seconds(const report& value) {
  return detail::has_winner(value) ? value.best().median_seconds : 0;
}

std::string known_seconds(double seconds) {
  return seconds > 0 ? detail::readable_seconds(seconds) : "";
}

std::string speed_up(const report& value) {
  const double ratio = value.baseline_seconds / winning_seconds(value);
  return std::isnormal(ratio) ? fixed_point(ratio, ratio < 10 ? 2 : 1) + "×" : "";
}

std::string share_of_floor(const report& value) {
  const double share = value.floor_seconds / winning_seconds(value);
  return std::isnormal(share) ? fmt::format("{:.0f}%", 100 * share) : "";
}

std::string runs_to_pay_back(const report& value) {
  const double runs = detail::runs_to_pay_back(value).value_or(0);
  if (!std::isnormal(runs)) return "";
  return fixed_point(runs, 0) + (runs <= 1 ? " run" : " runs");
}

std::string limit_name(bottleneck limit) {
  if (limit == bottleneck::unknown) return "";
  return limit == bottleneck::host_copy ? "host copies" : std::string(to_string(limit));
}

}  // namespace

std::vector<const report*> reports_of(const std::vector<source>& sources) {
  std::vector<const report*> reports;
  for (const source& file : sources) {
    for (const report& value : file.content.reports) reports.push_back(&value);
  }
  return reports;
}

results merged(const std::vector<source>& sources) {
  results all;
  std::map<std::string, std::set<std::string>> fields;
  for (const source& file : sources) {
    for (const auto& [key, value] : file.content.environment) fields[key].insert(value);
  }
  for (const auto& [key, values] : fields) {
    all.environment[key] = detail::join({values.begin(), values.end()}, " or ");
  }
  for (const report* value : reports_of(sources)) all.reports.push_back(*value);
  return all;
}

std::vector<size_series> size_series_of(const std::vector<const report*>& reports) {
  const auto series_key = [](const report& r) {
    return std::tie(r.job, r.tag, r.memory, r.backend, r.device, r.objective, r.cold_cache);
  };
  std::map<decltype(series_key(*reports.front())), std::map<std::size_t, const report*>> groups;
  for (const report* value : reports) {
    if (winning_seconds(*value) > 0 && job_size(*value) > 0) {
      groups[series_key(*value)][job_size(*value)] = value;
    }
  }
  std::vector<size_series> found;
  for (const auto& [key, by_size] : groups) {
    if (by_size.size() < 2) continue;
    size_series& series = found.emplace_back();
    for (const auto& [size, value] : by_size) series.push_back(value);
  }
  return found;
}

std::string series_title(const size_series& series) {
  const report& first = *series.front();
  const std::string setting = job_setting(first);
  const std::string without_size = setting.substr(std::min(setting.find(','), setting.size()));
  const bool names_device = first.backend != "host" && !first.device.empty();
  return job_name(first) + without_size + (names_device ? ", " + first.device : "");
}

std::vector<std::string> crossovers_of(const size_series& series) {
  std::vector<std::string> sentences;
  for (std::size_t i = 1; i < series.size(); ++i) {
    const std::string& before = series[i - 1]->best().plan.policy();
    const std::string& after = series[i]->best().plan.policy();
    if (before == after) continue;
    sentences.push_back("Between " + detail::readable_size(job_size(*series[i - 1])) + " and " +
                        detail::readable_size(job_size(*series[i])) + ", " + after +
                        " takes over from " + before + ".");
  }
  if (sentences.empty()) {
    sentences.push_back("No crossover: " + series.front()->best().plan.policy() +
                        " wins at every size.");
  }
  return sentences;
}

std::vector<const candidate*> leaders_of(const report& value) {
  std::vector<const candidate*> leaders;
  std::set<std::string> seen;
  for (const candidate& entry : value.candidates) {
    if (!detail::is_ranked(entry) || entry.median_seconds <= 0) continue;
    const std::string& policy = entry.plan.policy();
    if (seen.insert(policy == "contender" ? entry.plan.text() : policy).second) {
      leaders.push_back(&entry);
    }
  }
  return leaders;
}

std::vector<std::pair<std::string, std::string>> key_figures(const report& value) {
  std::vector<std::pair<std::string, std::string>> figures;
  const auto add = [&](const char* label, const std::string& figure) {
    if (!figure.empty()) figures.emplace_back(label, figure);
  };
  add("best time", known_seconds(winning_seconds(value)));
  add("over cudaMemcpy", speed_up(value));
  add("of the floor's speed", share_of_floor(value));
  add("kernel alone", known_seconds(value.kernel_seconds));
  add("tuning", known_seconds(value.tuning_seconds));
  add("to pay for tuning", runs_to_pay_back(value));
  return figures;
}

std::vector<std::pair<std::string, std::string>> findings_of(const report& value) {
  std::vector<std::pair<std::string, std::string>> findings;
  if (!detail::has_winner(value)) findings.emplace_back("Failed", "No plan won.");
  for (const candidate& entry : value.candidates) {
    if (entry.status != status::wrong) continue;
    findings.emplace_back("Wrong", detail::brief_text(entry.plan) + ": " + entry.reason);
  }
  if (!value.verdict.empty()) findings.emplace_back("Verdict", value.verdict);
  for (const std::string& advice : value.advice) findings.emplace_back("Advice", advice);
  if (detail::has_winner(value) && value.best().status == status::unverified) {
    findings.emplace_back("Note", "The winner is unverified: " + value.best().reason);
  }
  if (value.throttled_samples != 0) {
    findings.emplace_back("Note", "Set aside, because the GPU was slowed down: " +
                                      count_of(value.throttled_samples, "sample") + ".");
  }
  for (const std::string& note : value.notes) findings.emplace_back("Note", note);
  return findings;
}

std::string spread_text(const candidate& entry) {
  if (entry.samples_seconds.size() < 2 || entry.median_seconds <= 0) return "";
  return fmt::format("±{:.1f}%",
                     100 * detail::spread(entry.samples_seconds) / entry.median_seconds);
}

table overview_table(const std::vector<const report*>& reports) {
  table rows({{"job"},
              {"winner"},
              {"time", figure_side},
              {"speed-up", figure_side},
              {"of floor", figure_side},
              {"bound by"}});
  for (const report* value : reports) {
    rows.add({job_label(*value),
              detail::has_winner(*value) ? detail::brief_text(value->best().plan) : "none",
              known_seconds(winning_seconds(*value)), speed_up(*value), share_of_floor(*value),
              limit_name(value->bottleneck)});
  }
  return rows;
}

table candidates_table(const report& value) {
  const auto has_energy = [](const candidate& entry) { return entry.joules.has_value(); };
  const bool energy = std::any_of(value.candidates.begin(), value.candidates.end(), has_energy);
  std::vector<table::column> columns{
      {"plan"}, {"time", figure_side}, {"spread", figure_side}, {"samples", figure_side}};
  if (energy) columns.push_back({"energy", figure_side});
  columns.push_back({"status"});

  table rows(std::move(columns));
  for (const candidate& entry : value.candidates) {
    const std::size_t samples = entry.samples_seconds.size();
    const char* const mark = entry.scaled_from_items != 0 ? " (scaled)" : "";
    std::vector<std::string> cells{detail::brief_text(entry.plan),
                                   known_seconds(entry.median_seconds) + mark, spread_text(entry),
                                   samples == 0 ? "" : std::to_string(samples)};
    if (energy) cells.push_back(entry.joules ? fmt::format("{:.2f} mJ", *entry.joules * 1e3) : "");
    cells.push_back(std::string(to_string(entry.status)) + (entry.reason.empty() ? "" : ": ") +
                    entry.reason);
    rows.add(std::move(cells));
  }
  return rows;
}

table environment_table(const std::vector<source>& sources) {
  using environment = std::map<std::string, std::string>;
  std::vector<table::column> columns{{"field"}};
  std::vector<environment> distinct;
  std::set<std::string> keys;
  for (const source& file : sources) {
    const environment& own = file.content.environment;
    const auto index = std::find(distinct.begin(), distinct.end(), own) - distinct.begin();
    if (static_cast<std::size_t>(index) < distinct.size()) {
      columns[static_cast<std::size_t>(index) + 1].title += ", " + file.name;
      continue;
    }
    distinct.push_back(own);
    columns.push_back({file.name});
    for (const auto& [key, value] : own) keys.insert(key);
  }
  table rows(std::move(columns));
  for (const std::string& key : keys) {
    std::vector<std::string> cells{key};
    for (environment& each : distinct) cells.push_back(each[key]);
    rows.add(std::move(cells));
  }
  return rows;
}

bool has_host_timings(const std::vector<const report*>& reports) {
  return std::any_of(reports.begin(), reports.end(),
                     [](const report* value) { return value->backend == "host"; });
}

}  // namespace xferkit::render
