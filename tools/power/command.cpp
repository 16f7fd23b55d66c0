#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "power/gpu_choice.hpp"
#include "power/watch.hpp"

namespace xferkit::cli {
namespace {

double parse_slowdown(std::string_view text) {
  if (!text.empty() && text.back() == '%') text.remove_suffix(1);
  return text == "0" ? 0 : parse_positive_number(text) / 100;
}

class power_watch {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    power_options& chosen = request_.options;
    return {
        {"program", "-- PROGRAM [ARGUMENT...]", "The program to run, after --",
         [](text word) {
           throw error(errc::invalid_argument,
                       "put -- before the program: xferkit power -- " + detail::quote(word));
         },
         option::given::repeatedly},
        {"--device", "N|UUID", "The only GPU to measure and cap (default: those the program uses)",
         [&chosen](text name) {
           detail::check_gpu_name(name);
           chosen.device = name;
         }},
        {"--apply", "", "Find and hold the best power cap; needs permission to set limits",
         [this](text) { request_.apply = true; }},
        for_apply({"--objective", "energy|edp|eds", "What to minimise (default: energy)",
                   [&chosen](text name) {
                     chosen.objective =
                         parse_choice(name, {objective::energy, objective::edp, objective::eds});
                   }}),
        for_apply({"--eds-k", "K", "The k of eds, more than 1 (default: 2)",
                   [&chosen](text number) { chosen.eds_k = parse_positive_number(number); }}),
        for_apply({"--search", "golden|linear", "How caps are tried (default: golden)",
                   [&chosen](text name) {
                     chosen.search = parse_choice(name, {cap_search::golden, cap_search::linear});
                   }}),
        for_apply({"--max-slowdown", "PERCENT", "How much longer the work may take (default: 20)",
                   [&chosen](text number) { chosen.max_slowdown = parse_slowdown(number); }}),
        for_apply(
            {"--window", "SECONDS", "How long each cap is measured, at least (default: 1)",
             [&chosen](text number) { chosen.window_seconds = parse_positive_number(number); }}),
        output_.json_option(),
    };
  }

  void set_program(std::vector<std::string> words) { request_.program = std::move(words); }

  exit_status run() const {
    if (request_.program.empty()) {
      throw error(errc::invalid_argument, "name a program: xferkit power -- PROGRAM [ARGUMENT...]");
    }
    detail::validate(request_.options);
    try {
      power::run_summary summary = power::watch(request_);
      if (!request_.apply && !apply_option_.empty()) {
        summary.notes.push_back(apply_option_ + " has no effect without --apply");
      }
      std::cerr << summary;
      if (output_.wants_json()) output_.write_json(to_json_text(summary));
      return static_cast<exit_status>(imitate(summary.outcome));
    } catch (const launch::start_failure& failure) {
      return static_cast<exit_status>(failure.report(request_.program.front()));
    }
  }

 private:
  option for_apply(option declared) {
    declared.accept = [this, name = declared.name,
                       accept = declared.accept](const std::string& text) {
      accept(text);
      apply_option_ = name;
    };
    return declared;
  }

  power::watch_request request_;
  std::string apply_option_;
  output output_;
};

}  // namespace

command power_command() {
  const auto state = std::make_shared<power_watch>();
  command declared{"power",
                   "Measure a CUDA program's energy, launches and copies, or cap its power",
                   "The report goes to standard error, and the exit status is the program's.",
                   state->options(), [state] { return state->run(); }};
  declared.accept_rest = [state](std::vector<std::string> words) {
    state->set_program(std::move(words));
  };
  return declared;
}

}  // namespace xferkit::cli
