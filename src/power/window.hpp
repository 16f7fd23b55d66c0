#pragma once

#include <cstddef>
#include <optional>

#include "power/line_fit.hpp"

namespace xferkit::detail {

/// A clock and two running totals, read together.
struct power_reading {
  double seconds = 0;
  double joules = 0;
  double progress = 0;
};

struct operating_point {
  double watts = 0;
  double rate = 0;  ///< Progress a second; 0 if the program is idle.
};

/// Cuts readings into windows that begin and end where the energy counter has just stepped.
/// A window grows until progress has moved often enough to give a rate.
class window_meter {
 public:
  explicit window_meter(double least_seconds) : least_seconds_(least_seconds) {}

  /// Gives a window when this reading ends one. The next begins there.
  [[nodiscard]] std::optional<operating_point> add(const power_reading& now);

  /// Drops the open window, and opens the next at this time or later.
  void restart_at(double seconds);

 private:
  /// Fitted lines, as steps are timed roughly and progress may come in bursts.
  struct window {
    double start = 0;
    line_fit energy;
    line_fit progress;
    std::size_t moves = 0;  ///< Of progress.
  };

  [[nodiscard]] std::optional<double> step_before(const power_reading& now);
  [[nodiscard]] bool idle(double now) const;

  double least_seconds_;
  double not_before_ = 0;
  double usual_gap_ = 0;  // Between readings.
  double last_move_ = 0;  // Of progress.
  std::optional<power_reading> previous_;
  std::optional<window> open_;
};

}  // namespace xferkit::detail
