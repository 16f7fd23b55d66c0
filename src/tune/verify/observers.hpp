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
  void entering(activity::lane lane, queue on, std::size_t chunk) override;

  /// Of the first chunk, once the run has ended.
  [[nodiscard]] std::optional<double> kernel_seconds() const;

 private:
  std::byte poison_;
};

/// Also stalls the chunk's stream before the function, for a job of one chunk. Outputs that change
/// during the stall were written from another stream; a function that outlasts it has synchronised.
class stream_probe final : public poisoner {
 public:
  stream_probe(engine& machine, event_stock& events, std::byte poison);

  void before_function(const std::vector<written_window>& windows) override;
  void leaving(activity::lane lane, queue on) override;

  /// Once the run has ended.
  [[nodiscard]] bool saw_another_stream();
  [[nodiscard]] bool saw_synchronising() const { return synchronised_; }

 private:
  void take_samples(const std::vector<written_window>& windows, std::byte* to);

  memory_budget& memory_;
  allocation samples_;
  std::size_t sampled_bytes_ = 0;
  std::optional<event> stall_ended_;
  bool synchronised_ = false;
};

}  // namespace xferkit::detail
