#pragma once

#include <xferkit/power.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "power/cap_search.hpp"
#include "power/window.hpp"

namespace xferkit::detail {

/// Throws `errc::invalid_argument`, naming the first option that is out of range.
void validate(const power_options& options);

/// The objective for a unit of progress, where the reference has 1.
[[nodiscard]] double relative_cost(const power_options& options, operating_point point,
                                   operating_point reference);

struct cap_trial {
  double cap_watts = 0;
  operating_point point;
};

/// A finished search.
struct cap_decision {
  double seconds = 0;   ///< On the readings' clock.
  cap_trial reference;  ///< Under the original limit.
  cap_trial chosen;     ///< The reference, if no cap did better.
  std::vector<cap_trial> trials;
};

/// Turns readings into the limit that should be in force. It has no clock and touches no device.
class cap_policy {
 public:
  /// `range.high` is the original limit.
  cap_policy(power_options options, watt_range range);

  /// The caller applies the returned limit before the next reading.
  [[nodiscard]] double advance(const power_reading& now);

  [[nodiscard]] const std::vector<cap_decision>& decisions() const { return decisions_; }

 private:
  enum class stage { waiting, reference, searching, confirming, holding };

  void await_steady_power(operating_point point);
  void take_reference(operating_point point);
  void take_trial(operating_point point);
  void confirm_reference(operating_point point);
  void hold(operating_point point);
  void enter(stage next, double cap_watts);
  void start_over() { enter(stage::waiting, range_.high); }

  [[nodiscard]] cap_score score(const cap_trial& trial) const;

  power_options options_;
  watt_range range_;
  window_meter meter_;
  stage stage_ = stage::waiting;
  double cap_watts_;
  double seconds_ = 0;

  std::optional<operating_point> last_window_;
  std::size_t restless_windows_ = 0;
  std::unique_ptr<cap_proposer> proposer_;
  cap_decision current_;
  std::vector<double> held_rates_;
  std::vector<cap_decision> decisions_;
};

}  // namespace xferkit::detail
