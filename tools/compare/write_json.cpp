#include <nlohmann/json.hpp>

#include "compare/comparison.hpp"

namespace xferkit::compare {
namespace {

using nlohmann::ordered_json;

ordered_json job_json(const job_comparison& job) {
  const report& subject = job.subject();
  ordered_json object{{"job", subject.job},
                      {"tag", subject.tag},
                      {"memory", subject.memory},
                      {"items", subject.items},
                      {"bytes_in", subject.bytes_in},
                      {"bytes_out", subject.bytes_out},
                      {"verdict", to_string(job.verdict)},
                      {"reason", job.reason}};
  if (job.times) {
    object["old"] = job.times->before;
    object["new"] = job.times->after;
    object["change"] = job.times->change;
    object["noise"] = job.times->noise;
  }
  return object;
}

ordered_json differences_json(const char* key, const std::vector<difference>& differences) {
  ordered_json list = ordered_json::array();
  for (const difference& each : differences) {
    list.push_back({{key, each.what}, {"old", each.before}, {"new", each.after}});
  }
  return list;
}

}  // namespace

std::string as_json(const comparison& found) {
  ordered_json jobs = ordered_json::array();
  for (const job_comparison& job : found.jobs) jobs.push_back(job_json(job));
  const ordered_json file{{"format", 1},
                          {"passed", found.passed()},
                          {"comparable", found.obstacle.empty()},
                          {"threshold", found.rules.threshold},
                          {"unit", found.rules.share_of_floor ? "floors" : "seconds"},
                          {"jobs", jobs},
                          {"digests", differences_json("job", found.digests)},
                          {"environment", differences_json("field", found.environment)},
                          {"notes", found.notes}};
  return file.dump(2, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace xferkit::compare
