#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

#include "launch/signal_witness.hpp"

namespace xferkit::launch {

/// How a program ended: by a signal, or else with a status.
struct ending {
  int status = 0;
  int signal = 0;
};

/// Runs a program with this process's streams. A signal for either process reaches the program
/// once, and the program does not outlive this process.
class child_process {
 public:
  enum class event { none, ended, interrupted, suspending };

  /// Blocks the signals that it relays, for good. Make it before any thread has started.
  explicit child_process(std::vector<std::string> arguments);

  /// Call it on the main thread. Throws `start_failure` if the program cannot be started.
  void start(std::vector<std::string> environment);

  /// Waits a few milliseconds for signals, and passes on those that the program did not get too.
  /// After `suspending`, call `suspend_self`.
  [[nodiscard]] event wait();
  /// Returns when this process is continued.
  static void suspend_self();

  [[nodiscard]] ending outcome() const { return outcome_; }

 private:
  [[nodiscard]] std::vector<siginfo_t> collect_signals() const;

  std::vector<std::string> arguments_;
  sigset_t watched_{};
  sigset_t original_mask_{};
  bool ignored_children_ = false;
  signal_witness witness_;
  pid_t process_ = -1;
  ending outcome_;
};

/// Gives the status with which to exit, or ends this process with the same signal, as a shell
/// treats the two differently.
[[nodiscard]] int imitate(ending outcome);

}  // namespace xferkit::launch
