#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "preload/driver_backend.hpp"
#include "preload/way_chooser.hpp"

namespace xferkit::preload {

class stager;

/// A way that was chosen for one copy, whose time the chooser wants to know.
struct trial {
  std::shared_ptr<stager> owner;
  way_chooser* chooser = nullptr;
  way_chooser::choice choice{};
  std::size_t bytes = 0;

  void record(double seconds, bool interrupted) const;
};

/// Stages the copies of one CUDA context through one ring, which it keeps until the context ends:
/// unpinning would wait for all work on the card. Thread-safe; failures throw.
class stager : public std::enable_shared_from_this<stager> {
 public:
  [[nodiscard]] static std::shared_ptr<stager> of_current_context();

  stager();
  stager(const stager&) = delete;
  stager& operator=(const stager&) = delete;
  ~stager();

  /// Takes the ring and the threads, once enough bytes have come by. Gives the reason if a copy
  /// cannot be staged.
  [[nodiscard]] std::optional<route> prepare(std::size_t bytes);
  [[nodiscard]] trial choose(heading way, std::size_t bytes);
  /// Returns when the bytes have arrived, or gives `route::busy` without having touched any.
  [[nodiscard]] route copy(const copy_call& call, heading way, const trial& chosen);

  /// Whether the program wants waits to sleep.
  [[nodiscard]] bool sleeps() const { return device_.description.blocking_sync; }

 private:
  friend struct trial;
  struct engine;

  void start();
  [[nodiscard]] bool has_ended() const;

  backend_state state_;
  detail::backend device_;
  std::atomic<std::size_t> bytes_seen_{0};
  std::atomic<bool> refused_{false};
  std::atomic<bool> ready_{false};

  std::timed_mutex ring_mutex_;  ///< For `state_` and `engine_`.
  std::unique_ptr<engine> engine_;
  std::size_t copies_ = 0;

  std::mutex choosers_mutex_;
  std::map<std::pair<heading, std::size_t>, way_chooser> choosers_;  ///< By size, roughly.
};

}  // namespace xferkit::preload
