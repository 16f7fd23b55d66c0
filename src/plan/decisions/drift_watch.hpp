#pragma once

#include <cstddef>

namespace xferkit::detail {

/// Notices when runs have lastingly stopped taking the time that a decision expects.
class drift_watch {
 public:
  static constexpr std::size_t lasting_runs = 12;

  /// A run is off if it takes more than `factor` times as long plus `slack_seconds`, or the
  /// reverse.
  drift_watch(double expected_seconds, std::size_t expected_bytes, double factor,
              double slack_seconds)
      : seconds_(expected_seconds),
        bytes_(expected_bytes),
        factor_(factor),
        slack_(slack_seconds) {}

  /// For an expected time that is only an upper bound.
  void allow_faster() { may_be_faster_ = true; }

  /// True once `lasting_runs` in a row were off the same way.
  [[nodiscard]] bool has_drifted(double seconds, std::size_t bytes) {
    const double expected =
        seconds_ * (static_cast<double>(bytes) + 1) / (static_cast<double>(bytes_) + 1);
    slower_ = seconds > expected * factor_ + slack_ ? slower_ + 1 : 0;
    faster_ = expected > seconds * factor_ + slack_ ? faster_ + 1 : 0;
    return slower_ >= lasting_runs || (faster_ >= lasting_runs && !may_be_faster_);
  }

 private:
  double seconds_;
  std::size_t bytes_;
  double factor_;
  double slack_;
  bool may_be_faster_ = false;
  std::size_t slower_ = 0;
  std::size_t faster_ = 0;
};

}  // namespace xferkit::detail
