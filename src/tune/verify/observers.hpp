#pragma once

#include <optional>
#include <vector>

#include "run/engine.hpp"

namespace xferkit::detail {

/// Timed events, made once and lent out again for each run.
class event_stock {
 public:
  explicit event_stock(device_queues& queues) : queues_(queues) {}

  /// The `index`th event, recorded now.
  event record(std::size_t index, queue on);

 private:
  device_queues& queues_;
  std::vector<event> events_;
};

/// Notes when each stretch of a run's device work begins and ends.
class timeline_recorder : public run_observer {
 public:
  timeline_recorder(device_queues& queues, event_stock& events)
      : queues_(queues), events_(events) {}
  virtual ~timeline_recorder() = default;

  void entering(activity::lane lane, queue on, std::size_t chunk) override;
  void leaving(activity::lane lane, queue on) override;

  /// Once the run has ended.
  [[nodiscard]] std::vector<activity> timeline() const;

 protected:
  device_queues& queues_;
  event_stock& events_;

 private:
  struct stretch {
    activity::lane lane;
    std::size_t chunk;
    event begin;
    event end;
  };

  std::vector<stretch> stretches_;
  bool open_ = false;
};

/// Poisons the windows that the function must fill, so that an earlier run's results cannot stand
/// in for missing ones, and times the function.
class poisoner : public timeline_recorder {
 public:
  poisoner(device_queues& queues, event_stock& events, std::byte poison)
      : timeline_recorder(queues, events), poison_(poison) {}

  void before_function(const std::vector<written_window>& windows) override;
  void sees_input(std::size_t buffer, std::byte* first) override;
  void entering(activity::lane lane, queue on, std::size_t chunk) override;
  void leaving(activity::lane lane, queue on) override;

  /// For all chunks together, once the run has ended.
  [[nodiscard]] double kernel_seconds() const;
  /// How long the function kept its caller in the first chunk.
  [[nodiscard]] double call_seconds() const { return call_seconds_; }
  /// By buffer: where the function saw an `in` buffer in the last chunk.
  [[nodiscard]] const std::vector<std::byte*>& inputs() const { return inputs_; }

 protected:
  std::optional<stopwatch> in_function_;

 private:
  std::byte poison_;
  std::size_t chunks_ = 0;
  double call_seconds_ = 0;
  std::vector<std::byte*> inputs_;
};

/// Stalls the chunk's stream before the function's first call. Outputs that change
/// during the stall were written from another stream; a function that outlasts it has synchronised.
///
/// It times no kernel: an event behind the stall would hold up the function's other stream too,
/// where streams share a hardware queue.
class stream_probe final : public poisoner {
 public:
  /// Device memory for the samples. Take it before any run, whose pieces must leave room for it.
  [[nodiscard]] static allocation reserve(const bound_job& job, engine& machine);

  stream_probe(engine& machine, event_stock& events, std::byte poison, double stall_seconds,
               allocation reserved);

  void before_function(const std::vector<written_window>& windows) override;
  void entering(activity::lane lane, queue on, std::size_t chunk) override;

  /// Once the run has ended.
  [[nodiscard]] bool saw_another_stream();
  [[nodiscard]] bool saw_synchronising() const;

 private:
  engine& machine_;
  double stall_seconds_;
  allocation memory_;  ///< The list of late copies, the samples before the stall, and those after.
  std::vector<piece_copy> late_copies_;
  std::size_t sampled_bytes_ = 0;
  bool stalled_ = false;
};

}  // namespace xferkit::detail
