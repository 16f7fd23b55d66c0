#include "platform/backoff.hpp"

#include <algorithm>
#include <thread>

namespace xferkit::detail {

void backoff::pause() {
  constexpr double longest_sleep_seconds = 2e-3;
  if (!waiting_) waiting_.emplace();
  const double waited = waiting_->seconds();
  if (waited < patience_.spin_seconds) return relax();
  std::this_thread::sleep_for(std::chrono::duration<double>(
      std::min(waited * patience_.sleep_share, longest_sleep_seconds)));
}

}  // namespace xferkit::detail
