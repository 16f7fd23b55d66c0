#include "power/cap_search.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

namespace xferkit {

std::string_view to_string(cap_search value) noexcept {
  return value == cap_search::golden ? "golden" : "linear";
}

namespace detail {
namespace {

/// Searches end when they know the best cap to within this share of the range.
constexpr double cap_resolution = 0.01;

class golden_proposer final : public cap_proposer {
 public:
  explicit golden_proposer(watt_range range) : range_(range), bracket_(range) {}

  double first() override { return upper_section(); }

  std::optional<double> next(const cap_score& last) override {
    if (narrowed()) return next_check();
    if (best_) {
      const cap_score loser = last.beats(*best_) ? std::exchange(*best_, last) : last;
      (loser.watts < best_->watts ? bracket_.low : bracket_.high) = loser.watts;
    } else {
      best_ = last;
    }
    if (narrowed()) return next_check();
    const bool best_is_upper = 2 * best_->watts > bracket_.low + bracket_.high;
    return best_is_upper ? lower_section() : upper_section();
  }

 private:
  [[nodiscard]] bool narrowed() const {
    return bracket_.high - bracket_.low <= cap_resolution * (range_.high - range_.low);
  }

  /// One noisy comparison can cut the minimum out of the bracket, so look to either side of it.
  std::optional<double> next_check() {
    constexpr std::array<double, 2> factors{1.1, 0.91};
    if (checks_ == factors.size()) return std::nullopt;
    return std::clamp(factors[checks_++] * best_->watts, range_.low, range_.high);
  }

  [[nodiscard]] double section() const { return 0.6180339887 * (bracket_.high - bracket_.low); }
  [[nodiscard]] double upper_section() const { return bracket_.low + section(); }
  [[nodiscard]] double lower_section() const { return bracket_.high - section(); }

  watt_range range_;
  watt_range bracket_;
  std::size_t checks_ = 0;
  std::optional<cap_score> best_;
};

class linear_proposer final : public cap_proposer {
 public:
  explicit linear_proposer(watt_range range)
      : range_(range), step_((range.high - range.low) / coarse_steps) {
    for (int steps = coarse_steps - 1; steps >= 0; --steps) {
      waiting_.push_back(range.low + steps * step_);
    }
  }

  double first() override { return take(); }

  std::optional<double> next(const cap_score& last) override {
    if (!best_ || last.beats(*best_)) best_ = last;
    // Only lower caps are waiting.
    if (last.too_slow) waiting_.clear();
    while (waiting_.empty()) {
      if (step_ <= cap_resolution * (range_.high - range_.low)) return std::nullopt;
      step_ /= 2;
      for (const double watts : {best_->watts + step_, best_->watts - step_}) {
        if (watts >= range_.low && watts <= range_.high) waiting_.push_back(watts);
      }
    }
    return take();
  }

 private:
  static constexpr int coarse_steps = 10;

  double take() {
    const double watts = waiting_.front();
    waiting_.pop_front();
    return watts;
  }

  watt_range range_;
  double step_;
  std::deque<double> waiting_;
  std::optional<cap_score> best_;
};

}  // namespace

std::unique_ptr<cap_proposer> make_cap_proposer(cap_search kind, watt_range range) {
  if (kind == cap_search::golden) return std::make_unique<golden_proposer>(range);
  return std::make_unique<linear_proposer>(range);
}

}  // namespace detail
}  // namespace xferkit
