#include "power/cap_policy.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace xferkit::detail {
namespace {

constexpr double steady_tolerance = 0.05;
constexpr double phase_tolerance = 0.10;
constexpr std::size_t windows_to_confirm_phase = 2;
constexpr double settling_windows = 0.25;
/// Caps far above what the program draws all score alike, which would mislead a search.
constexpr double headroom_over_draw = 1.1;
constexpr double least_gain = 0.01;
constexpr std::size_t windows_to_judge_speed = 4;
constexpr double raise_share = 0.01;  // Of the range.

bool points_agree(operating_point first, operating_point second, double tolerance) {
  const auto near = [tolerance](double a, double b) {
    return std::abs(a - b) <= tolerance * std::max(a, b);
  };
  return near(first.watts, second.watts) && near(first.rate, second.rate);
}

/// What a trial's neighbours say of its cap, itself included. A search ends with many trials close
/// together, and the luckiest of them must not win on luck.
cap_trial smoothed_trial(const std::vector<cap_trial>& trials, double cap_watts) {
  constexpr double reach = 0.04;  // Of the cap.
  line_fit watts;
  line_fit rate;
  for (const cap_trial& trial : trials) {
    const double distance = (trial.cap_watts / cap_watts - 1) / reach;
    if (std::abs(distance) > 3) continue;
    const double weight = std::exp(-distance * distance / 2);
    watts.add(distance, trial.point.watts, weight);
    rate.add(distance, trial.point.rate, weight);
  }
  return {cap_watts, {watts.at(0), rate.at(0)}};
}

/// `first` stands for `weight` windows, and `second` for one.
operating_point mean_point(operating_point first, double weight, operating_point second) {
  return {(weight * first.watts + second.watts) / (weight + 1),
          (weight * first.rate + second.rate) / (weight + 1)};
}

}  // namespace

void validate(const power_options& options) {
  const auto require = [](bool holds, const char* cause) {
    if (!holds) throw error(errc::invalid_argument, cause);
  };
  require(options.objective != objective::time,
          "a power cap never saves time: the objective must be energy, edp or eds");
  require(std::isfinite(options.eds_k) && options.eds_k > 1, "the k of eds must be more than 1");
  require(options.max_slowdown >= 0, "the largest slowdown must be 0 or more");
  require(std::isfinite(options.window_seconds) && options.window_seconds >= 0.1,
          "the window must be at least 0.1 seconds, which is one step of the energy counter");
}

double relative_cost(const power_options& options, operating_point point,
                     operating_point reference) {
  const double time = reference.rate / point.rate;
  const double energy = time * point.watts / reference.watts;
  switch (options.objective) {
    case objective::energy: return energy;
    case objective::edp: return energy * time;
    case objective::eds: return ((options.eds_k - 1) * energy + time) / options.eds_k;
    case objective::time: break;
  }
  return time;
}

cap_policy::cap_policy(power_options options, watt_range range)
    : options_(std::move(options)),
      range_(range),
      meter_(options_.window_seconds),
      cap_watts_(range.high) {}

double cap_policy::advance(const power_reading& now) {
  seconds_ = now.seconds;
  const std::optional<operating_point> point = meter_.add(now);
  if (!point) return cap_watts_;
  if (point->rate <= 0) {
    start_over();
    return cap_watts_;
  }
  switch (stage_) {
    case stage::waiting: await_steady_power(*point); break;
    case stage::reference: take_reference(*point); break;
    case stage::searching: take_trial(*point); break;
    case stage::confirming: confirm_reference(*point); break;
    case stage::holding: hold(*point); break;
  }
  return cap_watts_;
}

void cap_policy::enter(stage next, double cap_watts) {
  if (cap_watts != cap_watts_) {
    meter_.restart_at(seconds_ + settling_windows * options_.window_seconds);
  }
  if (next == stage::waiting) last_window_.reset();
  stage_ = next;
  cap_watts_ = cap_watts;
  restless_windows_ = 0;
  held_rates_.clear();
}

void cap_policy::await_steady_power(operating_point point) {
  if (last_window_ && points_agree(*last_window_, point, steady_tolerance)) {
    enter(stage::reference, range_.high);
  }
  last_window_ = point;
}

void cap_policy::take_reference(operating_point point) {
  if (!points_agree(*last_window_, point, steady_tolerance)) {
    start_over();
    return;
  }
  current_ = {0, {range_.high, mean_point(*last_window_, 1, point)}, {}, {}};
  const double top = std::min(range_.high, headroom_over_draw * point.watts);
  if (top <= range_.low) {
    confirm_reference(point);
    return;
  }
  proposer_ = make_cap_proposer(options_.search, {range_.low, top});
  enter(stage::searching, proposer_->first());
}

cap_score cap_policy::score(const cap_trial& trial) const {
  const operating_point reference = current_.reference.point;
  return {trial.cap_watts, relative_cost(options_, trial.point, reference),
          reference.rate > trial.point.rate * (1 + options_.max_slowdown)};
}

void cap_policy::take_trial(operating_point point) {
  current_.trials.push_back({cap_watts_, point});
  const std::optional<double> next = proposer_->next(score(current_.trials.back()));
  enter(next ? stage::searching : stage::confirming, next.value_or(range_.high));
}

/// The trials are comparable only if the program ends the search as it began it.
void cap_policy::confirm_reference(operating_point point) {
  operating_point& reference = current_.reference.point;
  if (!points_agree(reference, point, phase_tolerance)) {
    start_over();
    return;
  }
  reference = mean_point(reference, 2, point);

  current_.chosen = current_.reference;
  cap_score best{range_.high, 1 - least_gain, false};
  for (const cap_trial& measured : current_.trials) {
    const cap_trial trial = smoothed_trial(current_.trials, measured.cap_watts);
    if (const cap_score scored = score(trial); scored.beats(best)) {
      best = scored;
      current_.chosen = trial;
    }
  }
  current_.seconds = seconds_;
  decisions_.push_back(current_);
  enter(stage::holding, current_.chosen.cap_watts);
}

void cap_policy::hold(operating_point point) {
  if (!points_agree(current_.chosen.point, point, phase_tolerance)) {
    if (++restless_windows_ >= windows_to_confirm_phase) start_over();
    return;
  }
  restless_windows_ = 0;

  // One lucky window may have made the chosen cap look faster than it is.
  held_rates_.push_back(point.rate);
  if (held_rates_.size() < windows_to_judge_speed) return;
  const double rate = std::accumulate(held_rates_.begin(), held_rates_.end(), 0.0) /
                      static_cast<double>(held_rates_.size());
  held_rates_.clear();
  if (score({cap_watts_, {point.watts, rate}}).too_slow) {
    const double raised = cap_watts_ + raise_share * (range_.high - range_.low);
    enter(stage::holding, std::min(raised, range_.high));
  }
}

}  // namespace xferkit::detail
