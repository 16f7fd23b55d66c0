#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>

namespace xferkit::detail {

/// Decides from the times of real calls of one kind whether the next is to have helpers. On a busy
/// host a helper can lose its CPU for a whole time slice while the caller waits for its share.
class helper_watch {
 public:
  [[nodiscard]] bool wants_helpers() const { return calls_alone_ == 0; }

  /// Call when helpers have just been seen to pay, in calls that were not recorded here.
  void trust_helpers() {
    *this = {};
    patience_seconds_ = most_patience_seconds;
  }

  /// `interrupted`: a helper lost its CPU during the call.
  void record_helped(double seconds, std::size_t bytes, bool interrupted) {
    recent_[count_++ % recent_.size()] = {per_byte(seconds, bytes), interrupted};
    const double gain = alone_ * static_cast<double>(bytes) - seconds;
    if (gain > 0 || interrupted) add_patience(gain);
    if (!is_troubled() || helped() <= alone_ || patience_seconds_ > 0) {
      if (count_ % (2 * recent_.size()) == 0) spell_ = std::max(spell_ / 2, shortest_spell);
      return;
    }
    calls_alone_ = spell_;
    spell_ = std::clamp(4 * spell_, second_spell, longest_spell);
  }

  void record_alone(double seconds, std::size_t bytes) {
    // The caller loses its CPU at times too, and with helpers would as well.
    const double seen = per_byte(seconds, bytes);
    alone_ = measured_alone_ ? 0.75 * alone_ + 0.25 * std::min(seen, 2 * alone_) : seen;
    measured_alone_ = true;
    add_patience(0.02 * seconds);
    if (--calls_alone_ != 0 && alone_ < 1.5 * helped()) return;
    calls_alone_ = 0;
    recent_ = {};
    count_ = 0;
  }

 private:
  struct call {
    double seconds_per_byte = 0;
    bool interrupted = false;
  };

  // Threads that wake together may share a core, even on an idle host. The kernel parts them only
  // if they stay awake for some time slices, so helpers may lose this much of what they have saved.
  static constexpr double most_patience_seconds = 0.1;
  static constexpr std::size_t shortest_spell = 4;
  static constexpr std::size_t second_spell = 32;
  static constexpr std::size_t longest_spell = 512;

  static double per_byte(double seconds, std::size_t bytes) {
    return seconds / static_cast<double>(bytes + 1);
  }

  // One slow call may be chance, and slow calls without an interruption may have a slow kernel.
  [[nodiscard]] bool is_troubled() const {
    const auto is_slow = [this](const call& each) { return each.seconds_per_byte > alone_; };
    const auto was_held_up = [&](const call& each) { return each.interrupted && is_slow(each); };
    return std::count_if(recent_.begin(), recent_.end(), is_slow) >= 2 &&
           std::any_of(recent_.begin(), recent_.end(), was_held_up);
  }

  void add_patience(double seconds) {
    patience_seconds_ = std::clamp(patience_seconds_ + seconds, 0.0, most_patience_seconds);
  }

  [[nodiscard]] double helped() const {
    const auto add = [](double sum, const call& each) { return sum + each.seconds_per_byte; };
    return std::accumulate(recent_.begin(), recent_.end(), 0.0, add) /
           static_cast<double>(std::min(count_, recent_.size()));
  }

  std::array<call, 6> recent_{};
  std::size_t count_ = 0;
  double alone_ = 1 / 12e9;  ///< Seconds a byte; a guess until it has been measured.
  bool measured_alone_ = false;
  double patience_seconds_ = 0;
  std::size_t calls_alone_ = 0;
  std::size_t spell_ = shortest_spell;  ///< How many calls go alone before helpers are tried again.
};

}  // namespace xferkit::detail
