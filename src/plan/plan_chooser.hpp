#pragma once

#include <optional>
#include <vector>

#include "plan/decisions/decision_cache.hpp"
#include "plan/proposals.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// What keeps the library from picking a plan that a user could name.
struct restrictions {
  job_findings found;
  bool one_chunk = false;  ///< The plan was checked as one chunk, and must not grow into more.
};

/// Says which plans the library may pick for a job, and which it expects to be best.
class plan_chooser {
 public:
  /// `calibrations` keeps the machine's rates.
  plan_chooser(engine& machine, decision_cache calibrations)
      : machine_(machine), calibrations_(std::move(calibrations)) {}

  [[nodiscard]] policy_set& policies() { return policies_; }
  /// If they are not known yet, they are measured only when asked for.
  [[nodiscard]] machine_rates rates(bool may_measure);

  [[nodiscard]] schedule arrange(const bound_job& job, const plan& chosen,
                                 const restrictions& limits = {}) const;
  /// Whether the device, the budgets, the declarations and the restrictions allow a plan. The
  /// budgets must also hold the job's temporaries, and the scratch memory that it is known to take.
  [[nodiscard]] bool allows(const bound_job& job, const plan& picked,
                            const restrictions& limits) const;

  [[nodiscard]] proposer proposer_for(const bound_job& job, const restrictions& limits,
                                      const machine_rates& rates, bool may_pack) const;

  [[nodiscard]] job_shape shape_of(const bound_job& job, const restrictions& limits) const;
  /// With the device budget less what is kept there.
  [[nodiscard]] device_info device_now() const;

 private:
  engine& machine_;
  decision_cache calibrations_;
  policy_set policies_;
  std::optional<machine_rates> rates_;
};

}  // namespace xferkit::detail
