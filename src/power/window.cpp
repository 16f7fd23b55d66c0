#include "power/window.hpp"

#include <algorithm>

namespace xferkit::detail {
namespace {

constexpr std::size_t least_progress_moves = 10;
constexpr double windows_until_idle = 5;
constexpr double tolerated_step_doubt = 0.02;  // Of a window.

}  // namespace

void window_meter::restart_at(double seconds) {
  not_before_ = seconds;
  open_.reset();
}

std::optional<operating_point> window_meter::add(const power_reading& now) {
  if (previous_ && now.progress != previous_->progress) {
    last_move_ = now.seconds;
    if (open_) ++open_->moves;
  }
  const std::optional<double> step = step_before(now);
  previous_ = now;
  if (open_) open_->progress.add(now.seconds, now.progress);
  if (!step || *step < not_before_) return std::nullopt;

  std::optional<operating_point> point;
  if (open_) {
    open_->energy.add(*step, now.joules);
    const bool stalled = idle(now.seconds);
    if (*step - open_->start < least_seconds_ * (1 - tolerated_step_doubt) ||
        (open_->moves < least_progress_moves && !stalled)) {
      return std::nullopt;
    }
    point = {open_->energy.slope(), stalled ? 0 : open_->progress.slope()};
  }
  open_ = window{*step};
  open_->energy.add(*step, now.joules);
  open_->progress.add(now.seconds, now.progress);
  return point;
}

/// The counter stepped somewhere between two readings. If the reader was held up, that is too
/// vague to use.
std::optional<double> window_meter::step_before(const power_reading& now) {
  if (!previous_) return std::nullopt;
  const double gap = now.seconds - previous_->seconds;
  const double tolerated = std::max(tolerated_step_doubt * least_seconds_, 1.5 * usual_gap_);
  usual_gap_ += (gap - usual_gap_) / 16;
  if (now.joules <= previous_->joules || gap > tolerated) return std::nullopt;
  return now.seconds - gap / 2;
}

bool window_meter::idle(double now) const {
  return now - last_move_ > windows_until_idle * least_seconds_;
}

}  // namespace xferkit::detail
