#include <xferkit/error.hpp>
#include <xferkit/results.hpp>

#include <algorithm>
#include <initializer_list>

#include "tune/explain/format.hpp"
#include "util/json_file.hpp"
#include "util/statistics.hpp"
#include "util/text.hpp"

namespace xferkit {
namespace {

using detail::json_value;

std::string_view stored_name(activity::lane value) {
  return detail::lane_name(value);
}
template <class Enum>
std::string_view stored_name(Enum value) {
  return to_string(value);
}

template <class Enum>
Enum read_choice(const json_value& field, std::initializer_list<Enum> choices,
                 std::optional<Enum> otherwise = std::nullopt) {
  const std::string text = field.text();
  std::vector<std::string> names;
  for (const Enum choice : choices) {
    if (text == stored_name(choice)) return choice;
    names.emplace_back(stored_name(choice));
  }
  if (otherwise) return *otherwise;
  field.refuse("should be one of " + detail::join(names, ", ") + ", but is " + detail::quote(text));
}

void load(const json_value& field, std::string& value) {
  value = field.text();
}
void load(const json_value& field, bool& value) {
  value = field.flag();
}
void load(const json_value& field, double& value) {
  value = field.amount();
}
void load(const json_value& field, std::optional<double>& value) {
  value = field.amount();
}
void load(const json_value& field, std::size_t& value) {
  value = field.count();
}
void load(const json_value& field, objective& value) {
  value = read_choice(field, {objective::time, objective::energy, objective::edp, objective::eds});
}
void load(const json_value& field, bottleneck& value) {
  value = read_choice<bottleneck>(
      field, {bottleneck::link, bottleneck::host_copy, bottleneck::latency, bottleneck::kernel},
      bottleneck::unknown);
}
void load(const json_value& field, plan& value) {
  const std::string text = field.text();
  try {
    value = text.empty() ? plan() : plan::parse(text);
  } catch (const error& failure) {
    field.refuse("holds " + failure.cause());
  }
}
void load(const json_value& field, activity& value);
void load(const json_value& field, candidate& value);
void load(const json_value& field, report& value);

template <class T>
void load(const json_value& field, std::vector<T>& values) {
  for (const json_value& element : field.elements()) load(element, values.emplace_back());
}

template <class T>
void load_if_present(const json_value& object, std::string_view key, T& value) {
  if (const auto field = object.find(key)) load(*field, value);
}

void load(const json_value& field, activity& value) {
  using lane = activity::lane;
  value.on = read_choice(field.at("lane"), {lane::upload, lane::kernel, lane::download});
  load_if_present(field, "chunk", value.chunk);
  load(field.at("begin_seconds"), value.begin_seconds);
  load(field.at("end_seconds"), value.end_seconds);
}

void load(const json_value& field, candidate& value) {
  load(field.at("plan"), value.plan);
  value.status = read_choice(field.at("status"), {status::ok, status::unverified, status::skipped,
                                                  status::wrong, status::failed});
  load_if_present(field, "reason", value.reason);
  load_if_present(field, "samples_seconds", value.samples_seconds);
  value.median_seconds = detail::median(value.samples_seconds);
  load_if_present(field, "median_seconds", value.median_seconds);
  load_if_present(field, "joules", value.joules);
  load_if_present(field, "scaled_from_items", value.scaled_from_items);
}

/// A tool may have sorted the candidates, so the file's `best` decides which comes first.
void move_winner_first(const json_value& best, std::vector<candidate>& candidates) {
  plan named;
  load(best, named);
  if (named == plan()) return;
  const auto winner = std::find_if(candidates.begin(), candidates.end(), [&](const auto& entry) {
    return entry.plan == named && detail::is_ranked(entry);
  });
  if (winner != candidates.end()) std::rotate(candidates.begin(), winner, winner + 1);
}

void load(const json_value& field, report& value) {
  load(field.at("job"), value.job);
  load_if_present(field, "tag", value.tag);
  load_if_present(field, "backend", value.backend);
  load_if_present(field, "device", value.device);
  load_if_present(field, "memory", value.memory);
  load_if_present(field, "objective", value.objective);
  load_if_present(field, "cold_cache", value.cold_cache);
  load_if_present(field, "items", value.items);
  load_if_present(field, "bytes_in", value.bytes_in);
  load_if_present(field, "bytes_out", value.bytes_out);
  load_if_present(field, "kernel_seconds", value.kernel_seconds);
  load_if_present(field, "floor_seconds", value.floor_seconds);
  load_if_present(field, "baseline_seconds", value.baseline_seconds);
  load_if_present(field, "untuned_seconds", value.untuned_seconds);
  load_if_present(field, "two_way_seconds", value.two_way_seconds);
  load_if_present(field, "first_call_seconds", value.first_call_seconds);
  load_if_present(field, "tuning_seconds", value.tuning_seconds);
  load_if_present(field, "throttled_samples", value.throttled_samples);
  load_if_present(field, "digest", value.digest);
  load_if_present(field, "bottleneck", value.bottleneck);
  load_if_present(field, "verdict", value.verdict);
  load_if_present(field, "advice", value.advice);
  load_if_present(field, "notes", value.notes);
  load_if_present(field, "timeline", value.timeline);
  load(field.at("candidates"), value.candidates);
  if (const auto best = field.find("best")) move_winner_first(*best, value.candidates);
}

void check_results_format(const json_value& file) {
  const auto field = file.find("format");
  if (!field) file.refuse("has no 'format', so it is not an xferkit result file");
  const std::size_t format = field->count();
  if (format == 0) field->refuse("should be 1 or more, but is 0");
  if (format > detail::results_format) {
    file.refuse("has format " + std::to_string(format) + ", from a newer xferkit; this one reads " +
                "format " + std::to_string(detail::results_format));
  }
}

results results_from(const json_value& file) {
  check_results_format(file);
  results value;
  if (const auto environment = file.find("environment")) {
    for (const auto& [key, field] : environment->members()) {
      value.environment.emplace(key, field.as_text());
    }
  }
  load(file.at("reports"), value.reports);

  // So that the host device's timings keep their label.
  const auto backend = value.environment.find("backend");
  for (report& entry : value.reports) {
    if (entry.backend.empty() && backend != value.environment.end())
      entry.backend = backend->second;
  }
  return value;
}

}  // namespace

results read_results(const std::string& path) {
  return results_from(json_value::read(path));
}

results read_results(std::string_view text, const std::string& name) {
  return results_from(json_value::parse(text, name));
}

}  // namespace xferkit
