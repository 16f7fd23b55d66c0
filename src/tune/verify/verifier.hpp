#pragma once

#include <optional>
#include <string>

#include "tune/sampler.hpp"
#include "tune/verify/observers.hpp"
#include "tune/verify/reference.hpp"

namespace xferkit::detail {

/// What two whole-buffer runs showed about a job's function, and the checking of plans against
/// them.
class verifier {
 public:
  /// Makes the runs. Throws `errc::wrong_result` if no plan could be trusted with this function,
  /// and whatever the function throws.
  verifier(working_copy& data, const arranged_plan& whole, engine& machine, sampler& timer,
           event_stock& events);

  struct verdict {
    std::string difference;  ///< Empty if the results matched.
    double seconds = 0;
  };
  /// Runs a plan once on poisoned outputs, and compares.
  [[nodiscard]] verdict verify(const arranged_plan& way);

  /// How the function differed from itself; empty if it did not.
  [[nodiscard]] const std::string& self_difference() const { return self_difference_; }
  [[nodiscard]] bool synchronises() const { return synchronises_; }
  [[nodiscard]] double kernel_seconds() const { return kernel_seconds_; }
  [[nodiscard]] double first_call_seconds() const;
  /// The last whole-buffer run's time, with what watching it cost.
  [[nodiscard]] double whole_seconds() const { return whole_seconds_; }
  [[nodiscard]] reference& outputs() { return *reference_; }

 private:
  working_copy& data_;
  engine& machine_;
  sampler& timer_;
  event_stock& events_;
  std::optional<reference> reference_;
  std::string self_difference_;
  bool synchronises_ = false;
  double first_kernel_seconds_ = 0;
  double kernel_seconds_ = 0;
  double whole_seconds_ = 0;
};

/// Whether the function sees what it would in the whole-buffer run: one chunk, in device memory.
[[nodiscard]] bool is_whole_and_copied(const schedule& planned);

}  // namespace xferkit::detail
