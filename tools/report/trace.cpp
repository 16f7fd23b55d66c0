#include <nlohmann/json.hpp>

#include <algorithm>

#include "report/summary.hpp"
#include "tune/explain/format.hpp"

namespace xferkit::render {

// Each job is a process, and each lane one of its threads. Times are in microseconds.
std::string as_trace(const std::vector<source>& sources) {
  using nlohmann::ordered_json;
  ordered_json events = ordered_json::array();
  int process = 0;
  const auto thread_of = [&](activity::lane lane) { return 4 * process + static_cast<int>(lane); };
  const auto name = [&](const char* what, activity::lane lane, std::string_view text) {
    events.push_back({{"name", what},
                      {"ph", "M"},
                      {"pid", process},
                      {"tid", thread_of(lane)},
                      {"args", {{"name", text}}}});
  };

  for (const report* value : reports_of(sources)) {
    if (value->timeline.empty()) continue;
    ++process;
    name("process_name", activity::lane::upload, job_label(*value));
    for (const auto lane :
         {activity::lane::upload, activity::lane::kernel, activity::lane::download}) {
      name("thread_name", lane, detail::lane_name(lane));
    }
    for (const activity& work : value->timeline) {
      events.push_back({{"name", detail::lane_name(work.on)},
                        {"ph", "X"},
                        {"pid", process},
                        {"tid", thread_of(work.on)},
                        {"ts", work.begin_seconds * 1e6},
                        {"dur", std::max(0.0, work.end_seconds - work.begin_seconds) * 1e6},
                        {"args", {{"chunk", work.chunk}}}});
    }
  }
  const ordered_json file{{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}};
  return file.dump(-1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace xferkit::render
