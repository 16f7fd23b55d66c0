#pragma once

#include <optional>

#include "plan/proposals.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {

/// Whether plain copies of the job take long enough to be worth avoiding.
[[nodiscard]] bool is_large(const bound_job& job);

/// The plans with which the tuning of one job begins.
class first_plans {
 public:
  first_plans(const bound_job& job, const job_shape& shape, const tune_options& options,
              const policy_set& policies, engine& machine)
      : job_(job), shape_(shape), options_(options), policies_(policies), machine_(machine) {}

  [[nodiscard]] arranged_plan arrange(const plan& chosen) const;

  /// The plans for the reference runs: in one piece, and then in ever more. Collective.
  [[nodiscard]] std::vector<arranged_plan> references(const working_copy& data,
                                                      consensus& peers) const;
  /// Plain copies, in chunks if the job is too large for one, or the reference was.
  [[nodiscard]] plan baseline(std::size_t reference_bytes = 0) const;

  /// The plans that were asked for, or else the policies'.
  [[nodiscard]] std::vector<proposal> starts(const proposer& plans) const;

 private:
  /// Plain copies around one chunk; or the CPU, for a job that has no GPU function.
  [[nodiscard]] arranged_plan plain_whole() const;
  /// Takes the place of `plain_whole` in a large job's reference runs, if memory allows. Plain
  /// copies are then checked like any other plan. Collective.
  [[nodiscard]] std::optional<arranged_plan> staged_whole(const working_copy& data,
                                                          consensus& peers) const;

  const bound_job& job_;
  const job_shape& shape_;
  const tune_options& options_;
  const policy_set& policies_;
  engine& machine_;
};

}  // namespace xferkit::detail
