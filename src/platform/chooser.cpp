#include "platform/chooser.hpp"

#include <algorithm>

namespace xferkit::detail {
namespace {

// The share of the time that trials may cost. It halves with each one that is lost, since a first
// loss is mostly a passing disturbance.
constexpr double first_share_for_trials = 0.16;
constexpr double least_share_for_trials = 0.02;
constexpr double waking_seconds = 250e-6;
constexpr std::size_t calls_between_trials = 16;
// One slow call may be chance.
constexpr std::size_t calls_to_judge_by = 3;
constexpr std::size_t calls_in_mean = 64;
// A way may lose this much of what it has saved, which carries it through a few time slices.
constexpr double most_saved_seconds = 0.02;

}  // namespace

chooser::chooser(bool starts_helped, double best_rate_alone)
    : helped_(starts_helped),
      least_cost_alone_(1 / best_rate_alone),
      share_for_trials_(starts_helped ? 2 * first_share_for_trials : least_share_for_trials) {}

bool chooser::is_comparing() const {
  const way& mine = helped_ ? with_helpers_ : alone_;
  const way& other = helped_ ? alone_ : with_helpers_;
  return other.cost != 0 && (mine.cost == 0 || mine.cost > other.cost);
}

void chooser::trust_helpers() {
  *this = chooser(true, 1 / least_cost_alone_);
  with_helpers_.saved = most_saved_seconds;
}

void chooser::record_helped(double seconds, std::size_t bytes, bool suspect) {
  if (helped_) record(seconds, static_cast<double>(bytes + 1), suspect);
}

void chooser::record_alone(double seconds, std::size_t bytes) {
  // The caller loses its CPU at times too, and with helpers would as well.
  const auto size = static_cast<double>(bytes + 1);
  if (!helped_)
    record(calls_ == 0 ? seconds : std::min(seconds, 2 * alone_.cost * size), size, true);
}

void chooser::record(double seconds, double bytes, bool suspect) {
  way& mine = helped_ ? with_helpers_ : alone_;
  const way& other = helped_ ? alone_ : with_helpers_;
  const bool wakes_helpers = helped_ && spent_ < waking_seconds;
  const bool starts_threads = helped_ && mine.cost == 0;
  if (wakes_helpers) calls_ = 0;
  const std::size_t counted = std::max<std::size_t>(helped_ ? calls_ : calls_ + 1, 1);
  const auto follow = [&](double& mean, std::size_t most_calls) {
    mean += (seconds / bytes - mean) / static_cast<double>(std::min(counted, most_calls));
  };
  follow(mine.cost, calls_in_mean);
  follow(latest_cost_, calls_to_judge_by);
  ++calls_;
  spent_ += seconds;

  const double unmeasured = helped_ ? least_cost_alone_ * bytes : seconds;
  const double gain = (other.cost != 0 ? other.cost * bytes : unmeasured) - seconds;
  if (gain < 0 && !suspect) return;
  if (!starts_threads) lost_ = std::max(lost_ - gain, 0.0);
  if (!wakes_helpers) mine.saved = std::min(mine.saved + gain, most_saved_seconds);
  if (helped_ && mine.saved == most_saved_seconds) share_for_trials_ = 2 * first_share_for_trials;

  const bool far_behind = !helped_ && other.cost != 0 && mine.cost > 1.5 * other.cost;
  if (far_behind || (mine.saved < 0 && calls_ >= calls_to_judge_by)) {
    if (helped_) share_for_trials_ = std::max(share_for_trials_ / 2, least_share_for_trials);
    trial_price_ = lost_;
    mine.cost = std::max(mine.cost, latest_cost_);
    return change_way();
  }
  // The other way's time may be out of date.
  const bool beyond_doubt = helped_ && (!suspect || mine.cost < least_cost_alone_);
  const double price = std::max(trial_price_, gain);
  const double share = helped_ ? least_share_for_trials : share_for_trials_;
  if (!beyond_doubt && calls_ >= calls_between_trials && spent_ * share >= price) {
    trial_price_ = 0;
    change_way();
  }
}

void chooser::change_way() {
  way& left = helped_ ? with_helpers_ : alone_;
  left.saved = helped_ ? std::max(left.saved, 0.0) : 0;
  helped_ = !helped_;
  calls_ = 0;
  spent_ = lost_ = 0;
}

}  // namespace xferkit::detail
