#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "doctor/facts.hpp"
#include "doctor/findings.hpp"
#include "doctor/program.hpp"
#include "util/json_file.hpp"

namespace xferkit::doctor {
namespace {

using json = nlohmann::ordered_json;
using detail::json_value;

constexpr std::size_t doctor_format = 1;

/// Calls `visit(key, member)` for each fact. The keys never change.
template <class Facts, class Visitor>
void for_each_fact(Facts& facts, Visitor visit) {
  visit("host_name", facts.host_name);
  visit("pci_id", facts.pci_id);
  visit("nvml_problem", facts.nvml_problem);
  visit("cuda_problem", facts.cuda_problem);
  visit("nvidia_cards", facts.nvidia_cards);
  visit("kernel_driver", facts.kernel_driver);
  visit("device_files", facts.device_files);
  visit("cuda_driver_version", facts.cuda_driver_version);
  visit("cuda_runtime_version", facts.cuda_runtime_version);
  visit("visible_devices", facts.visible_devices);
  visit("link_generation", facts.link_generation);
  visit("link_width", facts.link_width);
  visit("max_link_generation", facts.max_link_generation);
  visit("max_link_width", facts.max_link_width);
  visit("card_link_generation", facts.card_link_generation);
  visit("card_link_width", facts.card_link_width);
  visit("upload_rate", facts.upload_rate);
  visit("download_rate", facts.download_rate);
  visit("duplex_rate", facts.duplex_rate);
  visit("pageable_upload_rate", facts.pageable_upload_rate);
  visit("pageable_download_rate", facts.pageable_download_rate);
  visit("one_thread_copy_rate", facts.one_thread_copy_rate);
  visit("all_threads_copy_rate", facts.all_threads_copy_rate);
  visit("threads", facts.threads);
  visit("gpu_node", facts.gpu_node);
  visit("allowed_cpus", facts.allowed_cpus);
  visit("near_cpus", facts.near_cpus);
  visit("clock_samples", facts.clock_samples);
  visit("power_cap_samples", facts.power_cap_samples);
  visit("thermal_samples", facts.thermal_samples);
  visit("hardware_slowdown_samples", facts.hardware_slowdown_samples);
  visit("sm_megahertz", facts.sm_megahertz);
  visit("max_sm_megahertz", facts.max_sm_megahertz);
  visit("limit_watts", facts.limit_watts);
  visit("default_limit_watts", facts.default_limit_watts);
  visit("other_processes", facts.other_processes);
  visit("concurrent_managed", facts.concurrent_managed);
}

void read_fact(const json_value& value, machine_facts::count& fact) {
  fact = value.count();
}
void read_fact(const json_value& value, machine_facts::amount& fact) {
  fact = value.amount();
}
void read_fact(const json_value& value, machine_facts::flag& fact) {
  fact = value.flag();
}
void read_fact(const json_value& value, machine_facts::text& fact) {
  fact = value.text();
}

std::string document_text(const json& document) {
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json_text(const machine_facts& facts) {
  json known = json::object();
  for_each_fact(facts, [&known](const char* key, const auto& fact) {
    if (fact) known[key] = *fact;
  });
  json findings = json::array();
  for (const finding& each : diagnose(facts)) {
    findings.push_back({{"id", each.id},
                        {"severity", to_string(each.severity)},
                        {"summary", each.summary},
                        {"evidence", each.evidence},
                        {"remedy", each.remedy}});
  }
  return document_text({{"format", doctor_format},
                        {"environment", facts.environment},
                        {"facts", known},
                        {"findings", findings}});
}

machine_facts facts_from_json_text(const std::string& text, const std::string& name) {
  const json_value document = json_value::parse(text, name);
  if (const json_value format = document.at("format"); format.count() != doctor_format)
    format.refuse(fmt::format("is not {}", doctor_format));

  machine_facts facts;
  for (const auto& [key, value] : document.at("environment").members())
    facts.environment[key] = value.as_text();
  const json_value known = document.at("facts");
  for_each_fact(facts, [&known](const char* key, auto& fact) {
    if (const auto value = known.find(key)) read_fact(*value, fact);
  });
  return facts;
}

std::string to_json_text(const program_check& check) {
  const json modules{{"native", check.verdict.native_modules},
                     {"jit", check.verdict.jit_modules},
                     {"incompatible", check.verdict.incompatible_modules}};
  const json program{{"path", check.path},
                     {"arch", check.arch},
                     {"code", to_string(check.verdict.fit)},
                     {"images", check.images},
                     {"modules", modules},
                     {"summary", check.summary},
                     {"flag", check.flag},
                     {"toolkits", check.toolkits},
                     {"remedy", check.remedy}};
  return document_text({{"format", doctor_format}, {"program", program}});
}

}  // namespace xferkit::doctor
