#pragma once

#include <optional>

#include "util/process.hpp"

namespace xferkit::detail {

/// How a thread waits: it spins for a while, and then sleeps for a share of the time so far.
struct patience {
  double spin_seconds;
  double sleep_share;
};

/// Loses at most a thirtieth of a wait.
inline constexpr patience eager{10e-3, 1.0 / 32};
/// Costs next to no CPU.
inline constexpr patience sleepy{200e-6, 1.0 / 4};

/// Tells the core that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Paces a polling loop. It never yields: on a busy host that gives a whole time slice away.
class backoff {
 public:
  explicit backoff(patience chosen) : patience_(chosen) {}

  void pause();
  void reset() { waiting_.reset(); }
  /// Since the first pause after a reset.
  [[nodiscard]] double waited_seconds() const { return waiting_ ? waiting_->seconds() : 0; }

 private:
  patience patience_;
  std::optional<stopwatch> waiting_;
};

}  // namespace xferkit::detail
