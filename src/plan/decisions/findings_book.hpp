#pragma once

#include <map>
#include <string>
#include <utility>

#include "plan/decisions/decision_cache.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// What tuning has disproved about each job, in this context or in the cache. A finding holds for
/// every size, until the job's declarations or its build change.
class findings_book {
 public:
  findings_book(const engine& machine, decision_cache cache)
      : machine_(machine), cache_(std::move(cache)) {}

  /// About the job as it is declared.
  [[nodiscard]] job_findings about(const bound_job& job);
  /// Also about this context's other jobs of its name and tag, for plans that nothing has checked.
  [[nodiscard]] job_findings about_its_kind(const bound_job& job);
  /// What this context knows under a `findings_key`, without a look at the cache.
  [[nodiscard]] job_findings known(const decision_key& key) const;
  void add(const bound_job& job, const job_findings& found);

  /// Grows whenever any context of this process has found something new.
  [[nodiscard]] static std::size_t changes();

 private:
  const engine& machine_;
  decision_cache cache_;
  /// By name and tag, and then by declarations.
  std::map<std::pair<std::string, std::string>, std::map<std::string, job_findings>> found_;
};

}  // namespace xferkit::detail
