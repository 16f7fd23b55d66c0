#include "plan/decisions/overrides.hpp"

#include <xferkit/error.hpp>

#include "plan/decisions/decision_file.hpp"
#include "plan/policies/policy_set.hpp"
#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::detail {

overrides::overrides(const context_options& options)
    : frozen_path_(options.frozen_decisions.empty()
                       ? environment_text("XFERKIT_DECISIONS").value_or("")
                       : options.frozen_decisions) {
  if (is_frozen()) frozen_ = read_decisions(json_value::read(frozen_path_));
  const std::string forced = environment_text("XFERKIT_PLAN").value_or("");
  try {
    for (const std::string_view entry : split(forced, ';')) {
      if (!entry.empty()) force(entry);
    }
  } catch (const error& failure) {
    throw error(failure.code(), "XFERKIT_PLAN: " + failure.cause());
  }
}

// A job's name may hold an `@`, but not so that it reads as the entry before it.
void overrides::force(std::string_view entry) {
  const auto refuse = [&](const std::string& cause) {
    throw error(errc::invalid_argument,
                quote(entry) + cause + "; write PLAN, or JOB@PLAN;JOB@PLAN");
  };
  const std::size_t at = entry.rfind('@');
  if (at == std::string_view::npos) {
    for_all_ = plan::parse(entry);
    return;
  }
  const std::string_view job = trim(entry.substr(0, at));
  if (job.empty()) refuse(" names no job");
  const std::size_t earlier_at = job.find('@');
  if (job.find_first_of(", :|&+\t\n", earlier_at) != std::string_view::npos) {
    refuse(" has several entries without a semicolon between them");
  }
  const policy_set built_in;
  const std::string_view first_word = job.substr(0, job.find_first_of(",:"));
  for (const policy_set::member& each : built_in.members()) {
    if (first_word == each.name && job.find(',') != std::string_view::npos) {
      refuse(" has several entries without a semicolon between them");
    }
  }
  by_job_[std::string(job)] = plan::parse(entry.substr(at + 1));
}

std::optional<plan> overrides::forced_plan(const std::string& job) const {
  const auto found = by_job_.find(job);
  return found != by_job_.end() ? found->second : for_all_;
}

std::optional<decision> overrides::frozen_decision(const decision_key& key) const {
  if (!is_frozen()) return std::nullopt;
  const decision_key wanted = as_stored(key);
  const auto fit = [&](const decision& entry) {
    return std::tuple(entry.key.gpu == key.gpu, entry.key.threads == key.threads, entry.tuned_at);
  };
  std::optional<decision> best;
  for (const decision& entry : frozen_) {
    if (entry.key.portable() == wanted.portable() && (!best || fit(entry) > fit(*best)))
      best = entry;
  }
  if (!best) {
    warn_once(frozen_path_ + '\0' + key.job,
              quote(frozen_path_) + " has no decision for job " + quote(key.job) +
                  " of this shape and size, so its plan is not frozen");
  }
  return best;
}

}  // namespace xferkit::detail
