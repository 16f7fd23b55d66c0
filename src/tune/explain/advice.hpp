#pragma once

#include <xferkit/report.hpp>

#include <optional>
#include <vector>

#include "plan/proposals.hpp"
#include "tune/explain/verdict.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {

/// An input with a halo and an output of the same form, which may be one grid before and after.
[[nodiscard]] std::optional<finding> time_step_in(const bound_job& job);

/// Times a tuned job with its buffers in other kinds of memory. What there is no memory or
/// time for is left out. If it is given fewer items than were tuned, its times are scaled up.
class adviser {
 public:
  adviser(const working_copy& timed_plan, const report& tuned, const policy_set& policies,
          const machine_rates& rates, engine& machine, sampler& timer)
      : data_(timed_plan),
        job_(timed_plan.original()),
        tuned_(tuned),
        policies_(policies),
        rates_(rates),
        machine_(machine),
        timer_(timer) {}

  [[nodiscard]] std::vector<relocation> advise();

  [[nodiscard]] bool lacked_time() const { return left_out_; }

 private:
  using homes = std::vector<std::optional<memory_kind>>;

  [[nodiscard]] std::optional<relocation> on_reusing();
  [[nodiscard]] std::optional<relocation> on_pinning();
  [[nodiscard]] std::optional<relocation> on_keeping(std::size_t buffer);
  [[nodiscard]] bool mapping_is_ruinous() const;
  [[nodiscard]] std::vector<plan> plans_to_try(const proposer& plans, bool also_mapped) const;
  [[nodiscard]] double seconds_to_move(const homes& moved) const;
  [[nodiscard]] std::optional<relocation> time_with(const finding& change, const homes& moved,
                                                    std::size_t kept_bytes = 0);

  const working_copy& data_;
  const bound_job& job_;
  const report& tuned_;
  const policy_set& policies_;
  const machine_rates& rates_;
  engine& machine_;
  sampler& timer_;
  bool left_out_ = false;
};

}  // namespace xferkit::detail
