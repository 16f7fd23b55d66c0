#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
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

/// The host's side of one direction. One thread adds steps while the stepper takes them.
class step_list {
 public:
  /// The step may start once the device's flag is at `needs`, and `needs_drained` steps of the way
  /// down have ended. `closed_part` is finished after it.
  void add(const std::vector<segment>& segments, std::uint32_t needs, std::uint32_t needs_drained,
           std::optional<std::size_t> closed_part = std::nullopt);

 private:
  friend class host_stepper;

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

/// All that the host has to do for a queued transfer.
struct host_steps {
  transfer* moved = nullptr;
  transfer_flags* flags = nullptr;
  std::size_t threads = 1;
  step_list up;
  step_list down;
  std::atomic<bool> complete{false};   ///< No further step will be added.
  std::atomic<bool> cancelled{false};  ///< Steps that have not started are dropped.
  std::atomic<bool> released{false};   ///< The stepper is done with all of this.
  std::exception_ptr failure;          ///< From `finish_part`. Read it once released.
};

/// A thread, started when first needed, that watches the flags of queued transfers and has the team
/// do their host steps. Neither it nor the team calls CUDA, so no lock in the driver and no shared
/// hardware queue can come between them and a stream that waits for them.
class host_stepper {
 public:
  host_stepper(team& helpers, patience waiting) : helpers_(helpers), patience_(waiting) {}
  host_stepper(const host_stepper&) = delete;
  host_stepper& operator=(const host_stepper&) = delete;
  /// Everything must have been released.
  ~host_stepper();

  /// `steps` must stay where it is until it is released.
  void take_on(host_steps& steps);

 private:
  void serve();
  bool advance(host_steps& steps, direction way);
  [[nodiscard]] static bool is_done(const host_steps& steps);

  team& helpers_;
  patience patience_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<host_steps*> arrived_;
  std::atomic<bool> any_arrived_{false};
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xferkit::detail
