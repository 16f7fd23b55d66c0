#include "tune/search/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "platform/trace_range.hpp"
#include "tune/explain/format.hpp"
#include "util/arithmetic.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

namespace {

constexpr std::size_t large_job_bytes = 128 * mib;

struct timed_size {
  std::size_t bytes;
  double seconds;
};

/// A line through two times leaves out what a run costs at any size.
double extrapolate(timed_size small, timed_size large, std::size_t bytes) {
  return large.seconds + (large.seconds - small.seconds) *
                             static_cast<double>(bytes - large.bytes) /
                             static_cast<double>(large.bytes - small.bytes);
}

}  // namespace

screen::screen(working_copy& data, const proposer& plans, const verifier& checks, engine& machine,
               sampler& timer, event_stock& events)
    : data_(data),
      plans_(plans),
      checks_(checks),
      machine_(machine),
      timer_(timer),
      events_(events) {}

void screen::trust_the_split() {
  if (!sizes_.empty() || checks_.overwrites_inputs() || !checks_.self_difference().empty()) return;
  const bound_job& job = data_.job();
  const std::size_t all = weight_of(job, 0, job.items);
  const std::size_t multiple = part_step(job);
  const std::size_t step =
      std::lcm(multiple, chunk_step(job, [](std::size_t /*buffer*/) { return true; }));
  std::size_t shorter = 0;
  for (const std::size_t share : {512, 64, 8}) {
    const std::size_t items = chunk_end(job, 0, multiple, all / share);
    if (items <= std::exchange(shorter, items) || items > job.items / 2) continue;
    parts& spread = sizes_.emplace_back();
    spread.emplace_back(data_, items, 0);
    // A function with state of its own must see its items without gaps.
    if (job.source->reset) continue;
    for (const std::size_t before : {(all - all / share) / 2, all - all / share}) {
      const std::size_t first = chunk_end(job, 0, step, before);
      if (first < job.items)
        spread.emplace_back(data_, chunk_end(job, first, multiple, all / share) - first, first);
    }
  }
}

// A function on the host would see the inputs in place, which only the verifier guards against.
bool screen::can_try(const arranged_plan& way) const {
  return !sizes_.empty() && way.schedule.cpu_threads == 0 && way.schedule.contender.empty();
}

// Buffers that are not split travel whole, however short the part.
bool screen::moves_far_less() const {
  return 3 * travelling_bytes(sizes_.back().front().data.job()) < travelling_bytes(data_.job());
}

void screen::run_reference(part& tried) {
  poisoner watcher(*machine_.device.queues, events_, second_poison);
  timer_.run_watched(tried.data, checks_.whole(), second_poison, watcher);
  tried.kernel_seconds = watcher.kernel_seconds();
}

std::optional<double> screen::check(part& tried, const arranged_plan& way) {
  if (!tried.outputs || timer_.inputs_may_change()) {
    run_reference(tried);
    tried.outputs.emplace(tried.data, machine_);
  }
  poisoner watcher(*machine_.device.queues, events_, second_poison);
  const timed_run ran = timer_.run_watched(tried.data, way, second_poison, watcher);
  if (!ran.registration_failure.empty() || !tried.outputs->compare(tried.data).empty())
    return std::nullopt;
  return ran.seconds;
}

std::optional<screen::scaled_time> screen::time_beyond(const arranged_plan& way, double limit) {
  const double worst = plans_.predict_worst(way.plan);
  if (can_try(way) && (moves_far_less() || worst > 4 * plans_.predict(way.plan)))
    return worst > limit ? time_parts(way, limit) : std::nullopt;
  const bool migrates = way.plan.policy() == "managed" && !checks_.overwrites_inputs();
  if (migrates && travelling_bytes(data_.job()) >= large_job_bytes)
    return time_migration(way, limit);
  return std::nullopt;
}

// The function cannot run on a part of a buffer that is not split. It need not, since prefetched
// memory is device memory to it.
std::optional<screen::scaled_time> screen::time_migration(const arranged_plan& way, double limit) {
  constexpr std::size_t share = 16;
  const trace_range traced("screen");
  const std::size_t items =
      round_up(divide_up(data_.job().items, share), data_.job().source->multiple_of);
  if (items > data_.job().items) return std::nullopt;
  working_copy start(data_, items);
  start.keep_only_transfers(share);
  double seconds = 0;
  // The first run gives the managed memory its pages.
  const auto time = [&] {
    seconds = std::min(timer_.sample(start, way), timer_.sample(start, way));
  };
  if (!failure_of(time).empty()) return std::nullopt;
  seconds *= static_cast<double>(travelling_bytes(data_.job())) /
             static_cast<double>(travelling_bytes(start.job()) + 1);
  if (seconds <= limit) return std::nullopt;
  return scaled_time{seconds + checks_.kernel_seconds(), items, false};
}

std::vector<double> screen::added_seconds(parts& spread, const arranged_plan& way) {
  for (part& each : spread) {
    if (!each.kernel_seconds) run_reference(each);
  }
  std::vector<double> added;
  for (part& each : spread) added.push_back(timer_.sample(each.data, way) - *each.kernel_seconds);
  return added;
}

// Items may differ in cost, so only what the plan adds to the kernel's own time is scaled up, and
// the job's start, middle and end each give an estimate.
std::optional<double> screen::time_across(parts& larger, parts& smaller, const arranged_plan& way) {
  if (!check(larger.front(), way)) return std::nullopt;
  const std::vector<double> less = added_seconds(smaller, way);
  const std::vector<double> more = added_seconds(larger, way);
  const std::size_t all = weight_of(data_.job(), 0, data_.job().items);
  std::vector<double> estimates;
  for (std::size_t i = 0; i < std::min(less.size(), more.size()); ++i) {
    if (larger[i].bytes > smaller[i].bytes)
      estimates.push_back(
          extrapolate({smaller[i].bytes, less[i]}, {larger[i].bytes, more[i]}, all));
  }
  return checks_.kernel_seconds() + median(estimates);
}

std::optional<screen::scaled_time> screen::time_parts(const arranged_plan& way, double limit) {
  constexpr double least_telling_seconds = 3e-3;
  const trace_range traced("screen");
  const std::size_t all = weight_of(data_.job(), 0, data_.job().items);
  std::optional<scaled_time> found;
  static_cast<void>(failure_of([&] {
    parts* smaller = nullptr;
    timed_size before{};
    for (parts& spread : sizes_) {
      part& start = spread.front();
      const double seconds = timer_.sample(start.data, way);
      if (smaller != nullptr && seconds > least_telling_seconds && start.bytes > before.bytes &&
          extrapolate(before, {start.bytes, seconds}, all) > limit) {
        const auto whole = time_across(spread, *smaller, way);
        if (!whole) return;
        if (*whole > limit) found = {*whole, start.data.job().items};
      }
      if (found || timer_.out_of_time()) return;
      smaller = &spread;
      before = {start.bytes, seconds};
    }
  }));
  return found;
}

bool screen::saves_much() const {
  return !sizes_.empty() && moves_far_less() && travelling_bytes(data_.job()) >= large_job_bytes;
}

// The first items stand for the job only if the kernel's time for them does.
std::size_t screen::telling_items(double winner_seconds) const {
  const std::size_t items = data_.job().items;
  if (!saves_much() || !sizes_.back().front().kernel_seconds) return items;
  const part& start = sizes_.back().front();
  const std::size_t tried = start.data.job().items;
  const double scaled =
      *start.kernel_seconds * static_cast<double>(items) / static_cast<double>(tried);
  return std::abs(scaled - checks_.kernel_seconds()) < 0.1 * winner_seconds ? 2 * tried : items;
}

bool screen::passes(const arranged_plan& way) {
  if (!can_try(way) || !saves_much()) return false;
  const trace_range traced("screen");
  part& start = sizes_.back().front();
  bool passed = false;
  static_cast<void>(failure_of([&] {
    const bool is_cut = check_schedule(start.data.job(), way.schedule, machine_).chunks() > 1;
    passed = (is_cut || way.schedule.chunk_bytes == 0) && check(start, way);
  }));
  return passed;
}

void screen::note_slow(const plan& tried, double seconds) {
  constexpr double ruinous_seconds = 0.1;
  // Registering and migrating take long too, and say nothing about mapping.
  const bool by_mapping = seconds > 4 * plans_.predict(tried);
  if (seconds > ruinous_seconds && by_mapping && !plans_.mapped_buffers(tried).empty())
    ruins_.push_back({tried, seconds});
}

std::string screen::why_ruinous(const plan& proposed) const {
  const std::vector<std::size_t> mapped = plans_.mapped_buffers(proposed);
  for (const ruin& earlier : ruins_) {
    const std::vector<std::size_t> costly = plans_.mapped_buffers(earlier.plan);
    if (!std::includes(mapped.begin(), mapped.end(), costly.begin(), costly.end())) continue;
    return fmt::format("{} took {}, and this would map no less", brief_text(earlier.plan),
                       readable_seconds(earlier.seconds));
  }
  return {};
}

}  // namespace xferkit::detail
