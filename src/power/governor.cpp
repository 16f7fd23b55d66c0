#include "power/governor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr double readings_per_window = 100;
constexpr double shortest_pause_seconds = 0.004;  // A reading itself takes about as long.
constexpr double longest_pause_seconds = 0.05;

}  // namespace

std::string describe(limit_change refusal) {
  switch (refusal) {
    case limit_change::read_only: return "XFERKIT_READ_ONLY forbids changing the power limit";
    case limit_change::no_permission:
      return "there is no permission to change the power limit, which usually needs root";
    case limit_change::out_of_range: return "the GPU refused a limit within its own range";
    case limit_change::unsupported: return "the GPU does not support power limits";
    case limit_change::failed:
    case limit_change::done: break;
  }
  return "NVML failed to set the power limit";
}

limit_change restore_limit(const nvml_gpu& gpu, unsigned milliwatts) {
  limit_change outcome = gpu.set_power_limit(milliwatts);
  for (int retries = 0; retries < 10 && outcome == limit_change::failed; ++retries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    outcome = gpu.set_power_limit(milliwatts);
  }
  return outcome;
}

governor::governor(nvml_gpu gpu, power_options options, std::function<double()> progress)
    : gpu_(std::move(gpu)), options_(std::move(options)), progress_(std::move(progress)) {
  const std::optional<unsigned> limit = gpu_.limit_milliwatts();
  const std::optional<power_range> range = gpu_.limit_range();
  status_.original_watts = status_.limit_watts = limit.value_or(0) / 1000.0;
  if (settings_are_read_only()) {
    status_.reason = describe(limit_change::read_only);
  } else if (!limit || !range) {
    status_.reason = describe(limit_change::unsupported);
  } else if (*limit <= range->min_milliwatts) {
    status_.reason = "the power limit is already the lowest that the GPU allows";
  } else if (!gpu_.energy_millijoules()) {
    status_.reason = "the GPU has no energy counter";
  } else {
    original_ = limit;
    requested_ = *limit;
    lowest_ = range->min_milliwatts;
  }
}

void governor::start() {
  const std::lock_guard alone(thread_mutex_);
  if (!original_ || thread_.joinable()) return;
  const limit_change permission = gpu_.set_power_limit(*original_);

  const std::lock_guard lock(mutex_);
  if (permission != limit_change::done) {
    status_.reason = describe(permission);
    return;
  }
  stop_reason_.reset();
  thread_ = std::thread([this] { run(); });
  status_.active = true;
  status_.reason.clear();
}

void governor::stop(const std::string& reason) {
  const std::lock_guard alone(thread_mutex_);
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stop_reason_ = reason;
  }
  wake_.notify_one();
  thread_.join();
}

power_status governor::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

std::vector<cap_decision> governor::decisions() const {
  const std::lock_guard lock(mutex_);
  return decisions_;
}

void governor::run() {
  std::optional<std::string> failure;
  try {
    control();
  } catch (const std::exception& thrown) {
    failure = thrown.what();
  } catch (...) {
    failure = "the progress callback threw";
  }

  const limit_change outcome = touched_ ? restore_limit(gpu_, *original_) : limit_change::done;
  const std::lock_guard lock(mutex_);
  status_.active = false;
  if (outcome == limit_change::done) {
    touched_ = false;
    requested_ = *original_;
    status_.limit_watts = status_.original_watts;
    status_.reason = failure ? *failure : *stop_reason_;
  } else {
    status_.reason = fmt::format("the limit of {:.0f} W could not be restored: {}",
                                 status_.original_watts, describe(outcome));
  }
}

void governor::control() {
  cap_policy policy(options_, {lowest_ / 1000.0, *original_ / 1000.0});
  std::size_t published = 0;
  do {
    const std::optional<std::uint64_t> energy = gpu_.energy_millijoules();
    if (!energy) throw std::runtime_error("the energy counter cannot be read any more");
    const double progress = progress_();
    if (!std::isfinite(progress)) throw std::runtime_error("the progress is not a finite number");
    apply(policy.advance({clock_.seconds(), static_cast<double>(*energy) / 1000, progress}));

    if (policy.decisions().size() > published) {
      const std::lock_guard lock(mutex_);
      decisions_.push_back(policy.decisions()[published++]);
      status_.searches = decisions_.size();
    }
  } while (wait_for_next_reading());
}

void governor::apply(double watts) {
  const auto milliwatts =
      std::clamp(static_cast<unsigned>(std::lround(watts * 1000)), lowest_, *original_);
  if (milliwatts == requested_) return;
  touched_ = true;
  if (const limit_change outcome = gpu_.set_power_limit(milliwatts);
      outcome != limit_change::done) {
    throw std::runtime_error(describe(outcome));
  }
  requested_ = milliwatts;
  const double enforced = gpu_.enforced_limit_milliwatts().value_or(milliwatts) / 1000.0;
  const std::lock_guard lock(mutex_);
  status_.limit_watts = enforced;
}

bool governor::wait_for_next_reading() {
  const std::chrono::duration<double> pause(
      std::clamp(options_.window_seconds / readings_per_window, shortest_pause_seconds,
                 longest_pause_seconds));
  std::unique_lock lock(mutex_);
  return !wake_.wait_for(lock, pause, [this] { return stop_reason_.has_value(); });
}

}  // namespace xferkit::detail
