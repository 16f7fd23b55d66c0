#include <nlohmann/json.hpp>

#include "run/outcome.hpp"

namespace xferkit::run {
namespace {

using json = nlohmann::ordered_json;

constexpr std::size_t run_format = 1;

json with_amount(json object, const amount& total) {
  object.update({{"count", total.count}, {"bytes", total.bytes}, {"seconds", total.seconds}});
  return object;
}

amount amount_in(const detail::json_value& object) {
  return {object.at("count").count(), object.at("bytes").count(), object.at("seconds").amount()};
}

std::vector<std::string> texts_in(const detail::json_value& list) {
  std::vector<std::string> texts;
  for (const detail::json_value& each : list.elements()) texts.push_back(each.text());
  return texts;
}

json or_null(std::optional<double> value) {
  return value ? json(*value) : json();
}

std::optional<double> amount_if_any(const detail::json_value& object, const char* key) {
  const auto value = object.find(key);
  return value ? std::optional(value->amount()) : std::nullopt;
}

}  // namespace

std::string to_json_text(const outcome& seen) {
  json copies = json::array();
  for (const copy_group& group : seen.copies) {
    copies.push_back(
        with_amount({{"direction", group.direction}, {"route", group.route}}, group.total));
  }
  json findings = json::array();
  for (const finding& each : seen.findings) {
    findings.push_back(with_amount({{"kind", each.kind},
                                    {"remedy", each.remedy},
                                    {"stack", each.stack},
                                    {"place", each.place.empty() ? json() : json(each.place)},
                                    {"transfer_seconds", or_null(each.transfer_seconds)}},
                                   each.total));
  }
  json other_calls = json::array();
  for (const call_group& group : seen.other_calls) {
    other_calls.push_back(with_amount({{"kind", group.kind}}, group.total));
  }
  json saved;
  if (seen.saved) {
    saved = {{"seconds", seen.saved->seconds}, {"driver_seconds", seen.saved->driver_seconds}};
  }
  const json document{{"format", run_format},
                      {"command", "run"},
                      {"program", seen.program},
                      {"exit_status", seen.ending.status},
                      {"signal", seen.ending.signal != 0 ? json(seen.ending.signal) : json()},
                      {"seconds", seen.seconds},
                      {"processes", seen.processes},
                      {"copies", copies},
                      {"sped_up", saved},
                      {"pin_would_save_seconds", or_null(seen.pin_would_save_seconds)},
                      {"other_calls", other_calls},
                      {"findings", seen.analysed ? findings : json()},
                      {"notes", seen.notes}};
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

bool is_outcome(const detail::json_value& file) {
  const auto command = file.find("command");
  return command && command->as_text() == "run";
}

outcome read_outcome(const detail::json_value& file) {
  if (file.at("format").count() != run_format) {
    file.at("format").refuse("is not 1, the only format of runs that this xferkit reads");
  }
  outcome seen;
  seen.program = texts_in(file.at("program"));
  seen.ending.status = static_cast<int>(file.at("exit_status").count());
  if (const auto signal = file.find("signal"))
    seen.ending.signal = static_cast<int>(signal->count());
  seen.seconds = file.at("seconds").amount();
  seen.processes = file.at("processes").count();
  for (const detail::json_value& group : file.at("copies").elements()) {
    seen.copies.push_back(
        {group.at("direction").text(), group.at("route").text(), amount_in(group)});
  }
  if (const auto saved = file.find("sped_up")) {
    seen.saved = {saved->at("seconds").amount(), saved->at("driver_seconds").amount()};
  }
  seen.pin_would_save_seconds = amount_if_any(file, "pin_would_save_seconds");
  if (const auto groups = file.find("other_calls")) {
    for (const detail::json_value& group : groups->elements()) {
      seen.other_calls.push_back({group.at("kind").text(), amount_in(group)});
    }
  }
  if (const auto findings = file.find("findings")) {
    seen.analysed = true;
    for (const detail::json_value& each : findings->elements()) {
      const auto place = each.find("place");
      seen.findings.push_back({each.at("kind").text(), each.at("remedy").text(), amount_in(each),
                               texts_in(each.at("stack")), place ? place->text() : "",
                               amount_if_any(each, "transfer_seconds")});
    }
  }
  seen.notes = texts_in(file.at("notes"));
  return seen;
}

}  // namespace xferkit::run
