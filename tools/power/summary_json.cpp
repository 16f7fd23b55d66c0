#include <nlohmann/json.hpp>

#include "power/summary.hpp"

namespace xferkit::power {
namespace {

using json = nlohmann::ordered_json;

constexpr int power_format = 1;

template <class Value>
json value_or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

json copies_json(const std::array<copy_total, copy_kind_count>& copies) {
  constexpr std::array<const char*, copy_kind_count> keys{"pageable_upload", "pageable_download",
                                                          "pinned_upload", "pinned_download"};
  json all;
  for (std::size_t kind = 0; kind < copy_kind_count; ++kind) {
    const copy_total& total = copies[kind];
    all[keys[kind]] = {{"count", total.count}, {"bytes", total.bytes}, {"seconds", total.seconds}};
  }
  return all;
}

json trial_json(const detail::cap_trial& trial) {
  return {{"cap_watts", trial.cap_watts},
          {"watts", trial.point.watts},
          {"launches_per_second", trial.point.rate}};
}

json capping_json(const capping_summary& capping) {
  json searches = json::array();
  for (const detail::cap_decision& search : capping.searches) {
    json trials = json::array();
    for (const detail::cap_trial& trial : search.trials) trials.push_back(trial_json(trial));
    searches.push_back({{"seconds", search.seconds},
                        {"reference", trial_json(search.reference)},
                        {"chosen", trial_json(search.chosen)},
                        {"trials", trials}});
  }
  return {{"applied", capping.applied},
          {"gpu", capping.uuid},
          {"objective", to_string(capping.options.objective)},
          {"eds_k", capping.options.eds_k},
          {"search", to_string(capping.options.search)},
          {"max_slowdown", capping.options.max_slowdown},
          {"original_watts", capping.original_watts},
          {"searches", searches}};
}

}  // namespace

std::string to_json_text(const run_summary& summary) {
  json gpus = json::array();
  for (const gpu_usage& gpu : summary.gpus) {
    gpus.push_back({{"name", gpu.name},
                    {"uuid", gpu.uuid},
                    {"joules", value_or_null(gpu.joules)},
                    {"launches", summary.launches ? json(gpu.launches) : json()}});
  }
  const json document{
      {"format", power_format},
      {"program", summary.program},
      {"exit_status", summary.outcome.status},
      {"signal", summary.outcome.signal != 0 ? json(summary.outcome.signal) : json()},
      {"seconds", summary.seconds},
      {"joules", value_or_null(summary.joules())},
      {"mean_watts", value_or_null(summary.mean_watts())},
      {"launches", value_or_null(summary.launches)},
      {"launches_per_second", value_or_null(summary.launches_per_second())},
      {"joules_per_launch", value_or_null(summary.joules_per_launch())},
      {"gpus", gpus},
      {"copies", summary.copies ? copies_json(*summary.copies) : json()},
      {"verdict", summary.verdict()},
      {"capping", summary.capping ? capping_json(*summary.capping) : json()},
      {"notes", summary.notes}};
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace xferkit::power
