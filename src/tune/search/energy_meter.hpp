#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "platform/sensors.hpp"

namespace xferkit::detail {

/// Finds the mean power from readings of a counter that moves in steps. A window from one step to
/// another has no rounding error, however short the work that was repeated in it.
class step_window {
 public:
  /// `smooth_joules` is a second counter, read at the same moment, that needs no aligning.
  void add(double seconds, double stepped_joules, double smooth_joules = 0);
  /// Nothing until the window is long enough.
  [[nodiscard]] std::optional<double> watts() const;

 private:
  struct step {
    double seconds;
    double joules;
  };

  std::optional<double> last_reading_;
  std::vector<step> steps_;
};

/// Repeats `work` until the counters have resolved the mean power meanwhile. Gives nothing if they
/// do not within two seconds, or before `give_up` says so.
[[nodiscard]] std::optional<double> watts_during(const sensors& meters,
                                                 const std::function<void()>& work,
                                                 const std::function<bool()>& give_up);

}  // namespace xferkit::detail
