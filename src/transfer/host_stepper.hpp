#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// The counters of one direction of a queued transfer, in pinned memory.
struct flag_pair {
  alignas(64) flag by_device{0};
  alignas(64) flag by_host{0};  ///< How many of its host steps have ended.
};

struct transfer_flags {
  flag_pair up;
  flag_pair down;
};

/// The host's side of one direction. One thread adds steps while another takes them.
class step_list {
 public:
  /// The step may start once the device's flag is at `needs`, and `needs_drained` steps of the way
  /// down have ended. `closed_part` is finished after it.
  void add(const std::vector<segment>& segments, std::uint32_t needs, std::uint32_t needs_drained,
           std::optional<std::size_t> closed_part = std::nullopt);

 private:
  friend class host_steps;

  struct step {
    std::vector<segment> segments;
    std::uint32_t needs = 0;
    std::uint32_t needs_drained = 0;
    std::optional<std::size_t> closed_part;
    std::atomic<std::size_t> pending{0};
    std::atomic<step*> next{nullptr};
  };

  std::deque<step> steps_{1};  ///< The first stands for none.
  step* last_started_ = &steps_.front();
  step* last_ended_ = &steps_.front();
};

/// All that the host has to do for a transfer whose device steps are queued ahead. Any thread may
/// advance it, and doing so calls no CUDA. Once it is released, it no longer touches the transfer
/// or the flags.
class host_steps {
 public:
  /// `flags` is null if the host has nothing to do. A caller that waits advances it itself.
  host_steps(transfer& moved, transfer_flags* flags, team& helpers, bool has_caller)
      : moved(moved), flags(flags), has_caller(has_caller), helpers_(helpers) {}

  transfer& moved;
  transfer_flags* const flags;
  const bool has_caller;
  step_list up;
  step_list down;

  /// No further step will be added.
  void complete() { complete_ = true; }
  /// Starts and ends the steps that the flags allow, and says whether there were any.
  bool advance();
  bool advance_as_caller();
  /// Whether its caller has advanced it lately. For the stepper alone.
  [[nodiscard]] bool is_attended();
  /// Waits until it is released. With `cancel`, steps that have not started are dropped.
  void release(bool cancel) noexcept;

  [[nodiscard]] bool is_released() const { return released_ || flags == nullptr; }
  [[nodiscard]] std::size_t bytes_done() const { return bytes_done_; }
  /// From `finish_part`. Read it once released.
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }

 private:
  bool start_steps(direction way);
  bool end_steps(direction way);
  [[nodiscard]] bool has_failed(direction way) const;
  [[nodiscard]] bool is_done() const;

  team& helpers_;
  std::atomic<bool> complete_{false};
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> released_{false};
  std::atomic<bool> advancing_{false};
  std::atomic<std::size_t> bytes_done_{0};
  std::exception_ptr failure_;
  std::size_t threads_ = 1;
  std::optional<stopwatch> since_first_step_;

  std::atomic<bool> caller_came_{true};
  stopwatch since_caller_came_;
};

/// A thread, started when first needed, that advances the host's steps. Neither it nor the team
/// calls CUDA, so no lock in the driver and no shared hardware queue can come between them and a
/// stream that waits for them.
class host_stepper {
 public:
  host_stepper(team& helpers, patience waiting) : helpers_(helpers), patience_(waiting) {}
  host_stepper(const host_stepper&) = delete;
  host_stepper& operator=(const host_stepper&) = delete;
  /// Everything must have been released.
  ~host_stepper();

  void take_on(std::shared_ptr<host_steps> steps);
  [[nodiscard]] team& helpers() const { return helpers_; }

 private:
  void serve();

  team& helpers_;
  patience patience_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<std::shared_ptr<host_steps>> arrived_;
  std::atomic<bool> any_arrived_{false};
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xferkit::detail
