#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace xferkit::power {

/// How a program ended: by a signal, or else with a status.
struct ending {
  int status = 0;
  int signal = 0;
};

/// Runs a program with this process's streams, and stands between it and this process's signals.
class child_process {
 public:
  enum class event { none, ended, interrupted, suspending };

  /// Blocks the signals that it relays, for good. Make it before any thread has started.
  child_process();

  /// Throws `start_failure` if the program cannot be started.
  void start(std::vector<std::string> arguments, std::vector<std::string> environment);

  /// Waits a few milliseconds for a signal, and passes it on unless the program got it too.
  /// After `suspending`, call `suspend_self`.
  [[nodiscard]] event wait();
  /// Returns when this process is continued.
  static void suspend_self();

  [[nodiscard]] ending outcome() const { return outcome_; }

 private:
  sigset_t watched_{};
  sigset_t original_mask_{};
  pid_t process_ = -1;
  ending outcome_;
};

/// Gives the status with which to exit, or ends this process with the same signal, as a shell
/// treats the two differently.
[[nodiscard]] int imitate(ending outcome);

}  // namespace xferkit::power
