#include "plan/decisions/decision_file.hpp"

#include <xferkit/error.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <utility>

namespace xferkit::detail {
namespace {

constexpr std::size_t decision_format = 1;

constexpr std::array<std::pair<const char*, std::string decision_key::*>, 8> key_fields{{
    {"job", &decision_key::job},
    {"tag", &decision_key::tag},
    {"declarations", &decision_key::declarations},
    {"objective", &decision_key::objective},
    {"backend", &decision_key::backend},
    {"gpu", &decision_key::gpu},
    {"driver", &decision_key::driver},
    {"build", &decision_key::build},
}};

constexpr std::array<std::pair<const char*, double machine_rates::*>, 9> rate_fields{{
    {"up", &machine_rates::up},
    {"down", &machine_rates::down},
    {"duplex", &machine_rates::duplex},
    {"pageable_up", &machine_rates::pageable_up},
    {"pageable_down", &machine_rates::pageable_down},
    {"copy_one_thread", &machine_rates::copy_one_thread},
    {"copy_all_threads", &machine_rates::copy_all_threads},
    {"call_seconds", &machine_rates::call_seconds},
    {"round_trip_seconds", &machine_rates::round_trip_seconds},
}};

// Written only when set.
constexpr std::array<std::pair<const char*, bool decision_findings::*>, 4> finding_fields{{
    {"one_chunk", &decision_findings::one_chunk},
    {"must_run_whole", &decision_findings::must_run_whole},
    {"had_wrong_plan", &decision_findings::had_wrong_plan},
    {"untouched_outputs", &decision_findings::untouched_outputs},
}};

std::string file_text(const nlohmann::ordered_json& content) {
  return content.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

void require_known_format(const json_value& file) {
  const json_value format = file.at("format");
  if (format.count() == decision_format) return;
  format.refuse("is " + format.as_text() + ", but this version of xferkit reads only format " +
                std::to_string(decision_format));
}

plan read_plan(const json_value& value) {
  const std::string text = value.text();
  try {
    return plan::parse(text);
  } catch (const error& failure) {
    value.refuse("has " + failure.cause());
  }
}

}  // namespace

std::string decisions_text(const std::vector<decision>& decisions) {
  auto entries = nlohmann::ordered_json::array();
  for (const decision& made : decisions) {
    nlohmann::ordered_json entry;
    for (const auto& [name, field] : key_fields) entry[name] = made.key.*field;
    entry["threads"] = made.key.threads;
    entry["plan"] = made.plan.text();
    entry["seconds"] = made.seconds;
    entry["bytes"] = made.bytes;
    entry["digest"] = made.digest;
    entry["tuned_at"] = made.tuned_at;
    entry["stale"] = made.stale;
    for (const auto& [name, field] : finding_fields) {
      if (made.findings.*field) entry[name] = true;
    }
    for (const scratch_sample& each : made.scratch)
      entry["scratch"].push_back({{"chunk", each.chunk_bytes}, {"bytes", each.bytes}});
    entries.push_back(std::move(entry));
  }
  return file_text({{"format", decision_format}, {"decisions", std::move(entries)}});
}

std::vector<decision> read_decisions(const json_value& file) {
  require_known_format(file);
  std::vector<decision> decisions;
  for (const json_value& entry : file.at("decisions").elements()) {
    decision& made = decisions.emplace_back();
    for (const auto& [name, field] : key_fields) made.key.*field = entry.at(name).as_text();
    made.key.threads = entry.at("threads").count();
    made.plan = read_plan(entry.at("plan"));
    made.seconds = entry.at("seconds").amount();
    made.bytes = entry.at("bytes").count();
    made.digest = entry.at("digest").as_text();
    made.tuned_at = entry.at("tuned_at").count();
    made.stale = entry.at("stale").flag();
    for (const auto& [name, field] : finding_fields) {
      if (const auto value = entry.find(name)) made.findings.*field = value->flag();
    }
    const auto samples = entry.find("scratch");
    for (const json_value& each : samples ? samples->elements() : std::vector<json_value>()) {
      if (each.at("chunk").count() == 0) each.at("chunk").refuse("is 0");
      made.scratch.push_back({each.at("chunk").count(), each.at("bytes").count()});
    }
  }
  return decisions;
}

std::string findings_text(const decision_key& key, const job_findings& found) {
  nlohmann::ordered_json content{{"format", decision_format}};
  for (const auto& [name, field] : key_fields) {
    if (!(key.*field).empty()) content[name] = key.*field;
  }
  content["must_run_whole"] = found.must_run_whole;
  auto& plans = content["wrong_plans"] = nlohmann::ordered_json::array();
  for (const plan& each : found.wrong_plans) plans.push_back(each.text());
  return file_text(content);
}

job_findings read_findings(const json_value& file) {
  require_known_format(file);
  job_findings found{file.at("must_run_whole").flag(), true, {}};
  for (const json_value& each : file.at("wrong_plans").elements())
    found.wrong_plans.push_back(read_plan(each));
  return found;
}

std::string calibration_text(const calibration& measured) {
  nlohmann::ordered_json content{{"format", decision_format},
                                 {"machine", measured.machine},
                                 {"measured_at", measured.measured_at}};
  for (const auto& [name, field] : rate_fields) content["rates"][name] = measured.rates.*field;
  return file_text(content);
}

calibration read_calibration(const json_value& file) {
  require_known_format(file);
  calibration measured{file.at("machine").text(), file.at("measured_at").count(), {}};
  for (const auto& [name, field] : rate_fields) {
    const json_value rate = file.at("rates").at(name);
    if (rate.amount() == 0) rate.refuse("is 0");
    measured.rates.*field = rate.amount();
  }
  measured.rates.measured = true;
  return measured;
}

bool has_newer_format(const json_value& file) {
  return file.at("format").count() > decision_format;
}

decision_key as_stored(const decision_key& key) {
  decision_key stored = key;
  for (std::string* text : {&stored.job, &stored.tag}) {
    *text = json_value::parse(file_text(nlohmann::ordered_json(*text)), "a name").text();
  }
  return stored;
}

}  // namespace xferkit::detail
