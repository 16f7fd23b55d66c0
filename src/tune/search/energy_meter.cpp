#include "tune/search/energy_meter.hpp"

#include <atomic>
#include <thread>

#include "platform/threads.hpp"

#include "util/process.hpp"

namespace xferkit::detail {
namespace {

// The first steps still hold some of what ran before, since the card's sensor lags.
constexpr std::size_t settling_steps = 1;
constexpr std::size_t least_steps = 3;
constexpr double least_window_seconds = 0.25;
constexpr double longest_wait_seconds = 2;
constexpr int least_repeats = 3;

/// Reads the counters on a thread of its own, because one read takes longer than many a run.
class counter_reader {
 public:
  explicit counter_reader(const sensors& meters)
      : meters_(meters), thread_(start_thread(meters.cpus, [this] { read(); })) {}
  counter_reader(const counter_reader&) = delete;
  counter_reader& operator=(const counter_reader&) = delete;
  ~counter_reader() {
    stopping_ = true;
    thread_.join();
  }

  [[nodiscard]] std::optional<double> watts() const {
    const double latest = watts_;
    return latest > 0 ? std::optional(latest) : std::nullopt;
  }

 private:
  void read() {
    const stopwatch clock;
    step_window window;
    while (!stopping_) {
      const auto gpu = meters_.gpu_joules();
      const auto cpu = meters_.cpu_joules ? meters_.cpu_joules() : 0.0;
      if (gpu && cpu) window.add(clock.seconds(), *gpu, *cpu);
      watts_ = window.watts().value_or(0);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  const sensors& meters_;
  std::atomic<bool> stopping_{false};
  std::atomic<double> watts_{0};
  std::thread thread_;
};

}  // namespace

void step_window::add(double seconds, double stepped_joules, double smooth_joules) {
  if (last_reading_ && stepped_joules < *last_reading_) steps_.clear();  // The driver started anew.
  if (last_reading_ && stepped_joules > *last_reading_)
    steps_.push_back({seconds, stepped_joules + smooth_joules});
  last_reading_ = stepped_joules;
}

std::optional<double> step_window::watts() const {
  if (steps_.size() <= settling_steps + least_steps) return std::nullopt;
  const step& first = steps_[settling_steps];
  const double seconds = steps_.back().seconds - first.seconds;
  if (seconds < least_window_seconds) return std::nullopt;
  return (steps_.back().joules - first.joules) / seconds;
}

std::optional<double> watts_during(const sensors& meters, const std::function<void()>& work,
                                   const std::function<bool()>& give_up) {
  const counter_reader reader(meters);
  const stopwatch clock;
  for (int repeats = 0; !give_up(); ++repeats) {
    if (repeats >= least_repeats && (reader.watts() || clock.seconds() > longest_wait_seconds))
      break;
    work();
  }
  return reader.watts();
}

}  // namespace xferkit::detail
