#pragma once

// Results with made-up figures.

#include <xferkit/results.hpp>

#include <string>
#include <utility>
#include <vector>

namespace xferkit::test {

inline constexpr const char* hostile_name =
    "</h2></title><script>document.title='ran'</script><img src=x> \"'&amp; ]]> | *a* [b](c) `d`";

[[nodiscard]] inline candidate timed_plan(const std::string& text, double seconds) {
  return {plan::parse(text),
          status::ok,
          "",
          seconds,
          {0.99 * seconds, seconds, seconds, 1.01 * seconds, 1.02 * seconds}};
}

/// `winner` takes `seconds`, and plain copies four times as long.
[[nodiscard]] inline report made_up_report(const std::string& job, double seconds,
                                           std::size_t bytes = 1 << 20,
                                           const std::string& winner = "pipelined") {
  report made;
  made.job = job;
  made.backend = "cuda";
  made.device = "Card A";
  made.memory = "pageable";
  made.items = bytes / 4;
  made.bytes_in = made.bytes_out = bytes;
  made.floor_seconds = seconds / 2;
  made.baseline_seconds = 4 * seconds;
  made.digest = "1111";
  made.candidates = {timed_plan(winner, seconds), timed_plan("pageable", 4 * seconds)};
  made.timeline = {{activity::lane::upload, 0, 0, seconds / 4},
                   {activity::lane::kernel, 0, seconds / 4, seconds / 2},
                   {activity::lane::download, 0, seconds / 2, seconds}};
  return made;
}

[[nodiscard]] inline results made_up_results(std::vector<report> reports) {
  return {{{"backend", "cuda"}, {"gpu", "Card A"}, {"driver", "1"}}, std::move(reports)};
}

/// One job at two sizes, with `hostile_name` wherever a file holds free text.
[[nodiscard]] inline results hostile_results() {
  results made = made_up_results({made_up_report(hostile_name, 1e-4, 1 << 10, "zero_copy"),
                                  made_up_report(hostile_name, 1e-2, 1 << 24)});
  made.environment[hostile_name] = hostile_name;
  for (report& each : made.reports) {
    each.device = each.memory = each.verdict = each.digest = hostile_name;
    each.advice = {hostile_name, std::string(500, 'W')};
    each.notes = {hostile_name};
    each.candidates.push_back({plan("managed"), status::wrong, hostile_name});
  }
  return made;
}

}  // namespace xferkit::test
