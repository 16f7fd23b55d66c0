#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/cost_model.hpp"
#include "plan/policies/policy_set.hpp"

namespace xferkit::detail {

/// A plan to try, or a policy's bare name with the reason why it has none.
struct proposal {
  xferkit::plan plan;
  std::string refusal;
};

/// An untuned run packs no input of fewer bytes.
inline constexpr std::size_t least_packed_by_default = std::size_t{16} << 20;

/// Asks the policies for plans for one job, and orders them by the cost model.
class proposer {
 public:
  proposer(const policy_set& policies, job_shape shape, device_info device, machine_rates rates,
           double kernel_seconds);

  /// Every policy's, the most promising first. With `prune`, without registering where the model
  /// expects it to be much slower than staging.
  [[nodiscard]] std::vector<proposal> starts(bool prune) const;
  /// A plan's neighbours. With `prune`, without those that the model expects to be much slower.
  [[nodiscard]] std::vector<proposal> neighbours(const plan& from, bool prune) const;
  /// Plans that are safe for any kernel, which means copied ones: the best first, and then ones
  /// that need less and less memory.
  [[nodiscard]] std::vector<plan> defaults() const;

  [[nodiscard]] schedule arrange(const plan& chosen) const;
  [[nodiscard]] const job_shape& shape() const { return shape_; }
  [[nodiscard]] double predict(const plan& chosen) const;
  /// The same if the kernel suffers all that it can from reading and writing across the link.
  [[nodiscard]] double predict_worst(const plan& chosen) const;
  /// The positions of the buffers that the kernel would see in host memory.
  [[nodiscard]] std::vector<std::size_t> mapped_buffers(const plan& chosen) const;
  /// If not, the model cannot tell the two apart: they differ in mapping, packing or gathering.
  [[nodiscard]] bool takes_same_routes(const plan& a, const plan& b) const;

 private:
  /// None if the plan is refused.
  [[nodiscard]] std::vector<route> routes_of(const plan& chosen) const;
  [[nodiscard]] bool uses(const plan& chosen, host_access access) const;
  [[nodiscard]] std::optional<plan> with_packing(const plan& staged) const;
  [[nodiscard]] std::vector<plan> by_promise(const std::vector<plan>& plans) const;

  const policy_set& policies_;
  job_shape shape_;
  device_info device_;
  machine_rates rates_;
  double kernel_seconds_;
};

/// Orders schedules that are equally fast: by threads first, then by memory, then by chunks.
[[nodiscard]] double need_of(const schedule& planned, std::size_t bytes_held, std::size_t chunks);

}  // namespace xferkit::detail
