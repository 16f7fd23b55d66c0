#pragma once

#include <optional>
#include <string>

#include "power/energy_meter.hpp"
#include "power/governor.hpp"
#include "power/gpu_claim.hpp"
#include "power/guardian.hpp"

namespace xferkit::power {

/// `--apply`: governs the first GPU on which the program launches a kernel, under a guardian.
class capping {
 public:
  /// Forks the guardian; see there.
  capping(power_options options, const injection& counts);

  /// Call it often while the program runs. It says on standard error if capping is not possible.
  void attend(const energy_meter& meter, double seconds);

  /// Restores the limit for good.
  void interrupt();
  /// Restores the limit while the process is suspended by `action`.
  void around(void (*action)());

  /// Restores the limit, and adds to the summary.
  void finish(run_summary& summary);

 private:
  void govern(const metered_gpu& gpu);
  void give_up(const std::string& cause);

  const injection& counts_;
  capping_summary summary_;
  double start_seconds_ = 0;
  bool over_ = false;
  std::string note_;
  // In this order: the guardian inherits the claim, and outlasts the governor.
  detail::gpu_claim claim_;
  guardian guardian_;
  std::optional<detail::governor> governor_;
};

}  // namespace xferkit::power
