#include "tune/search/screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/chunking.hpp"
#include "platform/trace_range.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

namespace {

constexpr std::size_t large_job_bytes = 128 * mib;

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
  if (!prefixes_.empty() || checks_.overwrites_inputs() || !checks_.self_difference().empty())
    return;
  const bound_job& job = data_.job();
  std::size_t shorter = 0;
  for (const std::size_t parts : {512, 64, 8}) {
    const std::size_t items =
        chunk_end(job, 0, job.source->multiple_of, weight_of(job, 0, job.items) / parts);
    if (items > shorter && items <= job.items / 2) prefixes_.emplace_back(data_, items);
    shorter = items;
  }
}

// A function on the host would see the inputs in place, which only the verifier guards against.
bool screen::can_try(const arranged_plan& way) const {
  return !prefixes_.empty() && way.schedule.cpu_threads == 0 && way.schedule.contender.empty();
}

// Buffers that are not split travel whole, however short the prefix.
bool screen::moves_far_less() const {
  return 3 * travelling_bytes(prefixes_.back().data.job()) < travelling_bytes(data_.job());
}

std::optional<double> screen::check(prefix& part, const arranged_plan& way) {
  const auto run = [&](const arranged_plan& chosen) {
    poisoner watcher(*machine_.device.queues, events_, second_poison);
    return timer_.run_watched(part.data, chosen, second_poison, watcher);
  };
  if (!part.outputs || timer_.inputs_may_change()) {
    run(checks_.whole());
    part.outputs.emplace(part.data, machine_);
  }
  const timed_run ran = run(way);
  if (!ran.registration_failure.empty() || !part.outputs->compare(part.data).empty())
    return std::nullopt;
  return ran.seconds;
}

std::optional<screen::scaled_time> screen::time_beyond(const arranged_plan& way, double limit) {
  const double worst = plans_.predict_worst(way.plan);
  if (can_try(way) && (moves_far_less() || worst > 4 * plans_.predict(way.plan)))
    return worst > limit ? time_prefixes(way, limit) : std::nullopt;
  const bool migrates = way.plan.policy() == "managed" && !checks_.overwrites_inputs();
  if (migrates && travelling_bytes(data_.job()) >= large_job_bytes)
    return time_migration(way, limit);
  return std::nullopt;
}

// The function cannot run on a part of a buffer that is not split. It need not, since prefetched
// memory is device memory to it.
std::optional<screen::scaled_time> screen::time_migration(const arranged_plan& way, double limit) {
  constexpr std::size_t parts = 16;
  const trace_range traced("screen");
  const std::size_t items =
      round_up(divide_up(data_.job().items, parts), data_.job().source->multiple_of);
  if (items > data_.job().items) return std::nullopt;
  working_copy part(data_, items);
  part.keep_only_transfers(parts);
  double seconds = 0;
  // The first run gives the managed memory its pages.
  const auto time = [&] { seconds = std::min(timer_.sample(part, way), timer_.sample(part, way)); };
  if (!failure_of(time).empty()) return std::nullopt;
  seconds *= static_cast<double>(travelling_bytes(data_.job())) /
             static_cast<double>(travelling_bytes(part.job()) + 1);
  if (seconds <= limit) return std::nullopt;
  return scaled_time{seconds + checks_.kernel_seconds(), items, false};
}

std::optional<screen::scaled_time> screen::time_prefixes(const arranged_plan& way, double limit) {
  constexpr double least_telling_seconds = 3e-3;
  const trace_range traced("screen");
  std::optional<scaled_time> found;
  static_cast<void>(failure_of([&] {
    scaled_time before;
    for (prefix& part : prefixes_) {
      const std::size_t items = part.data.job().items;
      // A line through two times leaves out what a run costs at any length.
      const auto scale = [&](double seconds) {
        return seconds + (seconds - before.seconds) *
                             static_cast<double>(data_.job().items - items) /
                             static_cast<double>(items - before.items);
      };
      double seconds = timer_.sample(part.data, way);
      if (before.items != 0 && seconds > least_telling_seconds && scale(seconds) > limit) {
        const auto again = check(part, way);
        if (!again) return;
        // The first run may have been disturbed. The second wrote to outputs that were poisoned.
        const bool is_alike = part.data.untouched_outputs().empty();
        seconds = std::min(seconds, is_alike ? *again : timer_.sample(part.data, way));
        if (scale(seconds) > limit) found = {scale(seconds), items};
      }
      if (found || timer_.out_of_time()) return;
      before = {seconds, items};
    }
  }));
  return found;
}

bool screen::saves_much() const {
  return !prefixes_.empty() && moves_far_less() && travelling_bytes(data_.job()) >= large_job_bytes;
}

std::size_t screen::telling_items() const {
  return saves_much() ? 2 * prefixes_.back().data.job().items : data_.job().items;
}

bool screen::passes(const arranged_plan& way) {
  if (!can_try(way) || !saves_much()) return false;
  const trace_range traced("screen");
  prefix& part = prefixes_.back();
  bool passed = false;
  static_cast<void>(failure_of([&] {
    const bool is_cut = check_schedule(part.data.job(), way.schedule, machine_).chunks() > 1;
    passed = (is_cut || way.schedule.chunk_bytes == 0) && check(part, way);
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
    return fmt::format("{} took {}, and this would map no less", earlier.plan.text(),
                       readable_seconds(earlier.seconds));
  }
  return {};
}

}  // namespace xferkit::detail
