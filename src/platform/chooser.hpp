#pragma once

#include <cstddef>

namespace xferkit::detail {

/// Learns from the times of real calls of one kind whether the next is faster with helpers, or
/// alone. On a busy host a helper can lose its CPU for a whole time slice while the caller waits
/// for its share, and on some hosts the driver is as fast as a few helpers.
///
/// It keeps to one way for as long as that has saved time over the other. It tries the other again
/// ever more seldom, until trying costs a fiftieth of the time.
class chooser {
 public:
  /// `best_rate_alone` is in bytes a second. Helpers that beat it need no comparing.
  chooser(bool starts_helped, double best_rate_alone);

  [[nodiscard]] bool wants_helpers() const { return helped_; }
  /// Whether the way that it wants is only being measured.
  [[nodiscard]] bool is_comparing() const;
  [[nodiscard]] bool has_tried_helpers() const { return with_helpers_.cost != 0; }

  /// Call when helpers have just been seen to pay, in calls that were not recorded here.
  void trust_helpers();
  /// A slow call counts against the helpers only if it is `suspect`: one with a kernel may be slow
  /// for that reason alone, unless a helper lost its CPU.
  void record_helped(double seconds, std::size_t bytes, bool suspect = true);
  void record_alone(double seconds, std::size_t bytes);

 private:
  struct way {
    double cost = 0;   ///< Seconds a byte; 0 until it has been measured.
    double saved = 0;  ///< Seconds, over the other way.
  };

  void record(double seconds, double bytes, bool suspect);
  void change_way();

  bool helped_;
  double least_cost_alone_;
  way with_helpers_;
  way alone_;
  std::size_t calls_ = 0;  ///< Since the last change; so are the seconds below.
  double spent_ = 0;
  double lost_ = 0;
  double latest_cost_ = 0;
  /// What the other way lost when it was last tried; at first, what starting threads takes.
  double trial_price_ = 1e-3;
  double share_for_trials_;
};

}  // namespace xferkit::detail
