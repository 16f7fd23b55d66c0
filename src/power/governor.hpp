#pragma once

#include <xferkit/power.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "platform/nvml.hpp"
#include "power/cap_policy.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

[[nodiscard]] std::string describe(limit_change refusal);

/// Sets a limit, and tries again for a moment if NVML fails for no stated reason.
[[nodiscard]] limit_change restore_limit(const nvml_gpu& gpu, unsigned milliwatts);

/// Runs a `cap_policy` on a card, in a thread of its own.
class governor {
 public:
  /// Only reads. If the card cannot be capped, `status` says why.
  governor(nvml_gpu gpu, power_options options, std::function<double()> progress);
  governor(const governor&) = delete;
  governor& operator=(const governor&) = delete;
  ~governor() { stop("it was stopped"); }

  /// Empty if the card cannot be capped.
  [[nodiscard]] std::optional<unsigned> original_milliwatts() const { return original_; }

  /// Tests the permission by setting the limit that is in force, then begins. It may follow `stop`.
  void start();
  /// Restores the original limit. Any thread but the governor's own may call it.
  void stop(const std::string& reason);

  [[nodiscard]] power_status status() const;
  /// Their `seconds` count from construction.
  [[nodiscard]] std::vector<cap_decision> decisions() const;

 private:
  void run();
  void control();
  void apply(double watts);
  [[nodiscard]] bool wait_for_next_reading();

  nvml_gpu gpu_;
  power_options options_;
  std::function<double()> progress_;
  std::optional<unsigned> original_;
  unsigned lowest_ = 0;
  unsigned requested_ = 0;
  bool touched_ = false;
  stopwatch clock_;

  std::mutex thread_mutex_;
  std::thread thread_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<std::string> stop_reason_;
  power_status status_;
  std::vector<cap_decision> decisions_;
};

}  // namespace xferkit::detail
