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

}  // namespace

std::string to_json_text(const outcome& seen) {
  json copies = json::array();
  for (const copy_group& group : seen.copies) {
    copies.push_back(
        with_amount({{"direction", group.direction}, {"route", group.route}}, group.total));
  }
  json findings = json::array();
  for (const finding& each : seen.findings) {
    findings.push_back(with_amount(
        {{"kind", each.kind}, {"remedy", each.remedy}, {"stack", each.stack}}, each.total));
  }
  const json document{{"format", run_format},
                      {"command", "run"},
                      {"program", seen.program},
                      {"exit_status", seen.ending.status},
                      {"signal", seen.ending.signal != 0 ? json(seen.ending.signal) : json()},
                      {"seconds", seen.seconds},
                      {"processes", seen.processes},
                      {"copies", copies},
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
  if (const auto findings = file.find("findings")) {
    seen.analysed = true;
    for (const detail::json_value& each : findings->elements()) {
      seen.findings.push_back({each.at("kind").text(), each.at("remedy").text(), amount_in(each),
                               texts_in(each.at("stack"))});
    }
  }
  seen.notes = texts_in(file.at("notes"));
  return seen;
}

}  // namespace xferkit::run
