#include <xferkit/error.hpp>
#include <xferkit/results.hpp>

#include <nlohmann/json.hpp>

#include <cmath>
#include <ostream>

#include "tune/explain/format.hpp"
#include "util/atomic_file.hpp"

namespace xferkit {
namespace {

using nlohmann::ordered_json;

/// What the reader would refuse becomes 0, which stands for unknown.
ordered_json stored(double amount) {
  return std::isfinite(amount) && amount > 0 ? amount : 0.0;
}
ordered_json stored(const activity& value);
ordered_json stored(const candidate& value);
ordered_json stored(const report& value);

template <class T>
ordered_json stored(const std::vector<T>& values) {
  ordered_json list = ordered_json::array();
  for (const T& value : values) list.push_back(stored(value));
  return list;
}

ordered_json stored(const activity& value) {
  return {{"lane", detail::lane_name(value.on)},
          {"chunk", value.chunk},
          {"begin_seconds", stored(value.begin_seconds)},
          {"end_seconds", stored(value.end_seconds)}};
}

ordered_json stored(const candidate& value) {
  ordered_json object{{"plan", value.plan.text()},
                      {"policy", value.plan.policy()},
                      {"status", to_string(value.status)},
                      {"reason", value.reason},
                      {"median_seconds", stored(value.median_seconds)},
                      {"samples_seconds", stored(value.samples_seconds)}};
  if (value.joules) object["joules"] = stored(*value.joules);
  if (value.scaled_from_items != 0) object["scaled_from_items"] = value.scaled_from_items;
  return object;
}

ordered_json stored(const report& value) {
  ordered_json object{{"job", value.job},
                      {"tag", value.tag},
                      {"backend", value.backend},
                      {"device", value.device},
                      {"memory", value.memory},
                      {"objective", to_string(value.objective)},
                      {"cold_cache", value.cold_cache},
                      {"items", value.items},
                      {"bytes_in", value.bytes_in},
                      {"bytes_out", value.bytes_out},
                      {"best", detail::has_winner(value) ? value.best().plan.text() : ""},
                      {"kernel_seconds", stored(value.kernel_seconds)},
                      {"floor_seconds", stored(value.floor_seconds)},
                      {"baseline_seconds", stored(value.baseline_seconds)},
                      {"first_call_seconds", stored(value.first_call_seconds)},
                      {"tuning_seconds", stored(value.tuning_seconds)},
                      {"throttled_samples", value.throttled_samples},
                      {"digest", value.digest},
                      {"bottleneck", to_string(value.bottleneck)},
                      {"verdict", value.verdict},
                      {"advice", value.advice},
                      {"notes", value.notes},
                      {"candidates", stored(value.candidates)},
                      {"timeline", stored(value.timeline)}};
  if (value.untuned_seconds > 0) object["untuned_seconds"] = stored(value.untuned_seconds);
  if (value.two_way_seconds > 0) object["two_way_seconds"] = stored(value.two_way_seconds);
  return object;
}

std::string results_text(const results& value) {
  const ordered_json file{{"format", detail::results_format},
                          {"environment", value.environment},
                          {"reports", stored(value.reports)}};
  return file.dump(2, ' ', false, ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace

void write_results(std::ostream& stream, const results& value) {
  const std::string text = results_text(value);
  if (!stream.write(text.data(), static_cast<std::streamsize>(text.size())).flush()) {
    throw error(errc::bad_file, "cannot write the results: the stream failed");
  }
}

void write_results(const std::string& path, const results& value) {
  detail::write_file_atomically(path, results_text(value));
}

}  // namespace xferkit
