#include "tune/explain/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/shape.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"
#include "platform/trace_range.hpp"
#include "tune/search/ranking.hpp"
#include "util/statistics.hpp"

namespace xferkit::detail {

// Only plans of a kind that was verified: advice must not rest on a wrong result.
std::vector<plan> adviser::plans_to_try(const proposer& plans, bool also_mapped) const {
  const auto passed = [&](const plan& tried) {
    return std::any_of(
        tuned_.candidates.begin(), tuned_.candidates.end(), [&](const candidate& timed_plan) {
          return timed_plan.plan.policy() == tried.policy() && timed_plan.status == status::ok;
        });
  };
  std::vector<plan> tried;
  // Code that runs on the host would not survive being given device memory.
  const schedule winner = plans.arrange(tuned_.best().plan);
  if (winner.cpu_threads == 0 && winner.contender.empty()) tried.push_back(tuned_.best().plan);
  std::vector<plan> others{plans.defaults().front()};
  if (also_mapped) others.emplace_back("zero_copy");
  for (const plan& other : others) {
    const bool is_new = tried.empty() || (also_mapped ? other != tried.front()
                                                      : other.policy() != tried.front().policy());
    if (passed(other) && is_new) tried.push_back(other);
  }
  return tried;
}

// Getting new pages costs more than copying into them does, and cannot be cut short.
double adviser::seconds_to_move(const homes& moved) const {
  constexpr double slow_rate_per_thread = 0.25e9;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (moved[i]) bytes += job_.buffers[i].part(0, tuned_.items).size();
  }
  const std::size_t threads = std::min<std::size_t>(machine_.info.threads, 16);
  return static_cast<double>(bytes) / (slow_rate_per_thread * static_cast<double>(threads));
}

std::optional<candidate> adviser::best_with(const homes& moved, bool also_mapped) {
  if (!timer_.has_time_for(seconds_to_move(moved))) {
    left_out_ = true;
    return std::nullopt;
  }
  std::optional<candidate> best;
  static_cast<void>(failure_of([&] {
    working_copy data(data_, moved);
    const job_shape shape = describe(data.job(), machine_.info.capabilities);
    const proposer plans(policies_, shape, machine_.info, rates_, tuned_.kernel_seconds);
    ranking ranked(tuned_.best().median_seconds > 2e-3 ? effort{1, 2, 1} : effort{2, 4, 2});
    ranked.stop_exploring();
    std::vector<arranged_plan> ways;
    for (const plan& tried : plans_to_try(plans, also_mapped)) {
      ways.push_back({tried, plans.arrange(tried)});
      ranked.enter(tried.policy(), 0);
    }
    for (auto step = ranked.next(); step && !timer_.out_of_time(); step = ranked.next()) {
      const auto time = [&] { ranked.record(step->index, timer_.visit(data, ways[step->index])); };
      if (!failure_of(time).empty()) ranked.withdraw(step->index);
    }
    if (const auto first = ranked.leader()) {
      best.emplace().plan = ways[*first].plan;
      best->median_seconds = median(ranked[*first].samples);
    }
  }));
  return best;
}

std::optional<relocation> adviser::on_pinning() {
  homes moved;
  for (const bound_buffer& buffer : job_.buffers) {
    const bool stays = buffer.is_on_device() || buffer.is_scattered() ||
                       buffer.memory == memory_kind::pinned ||
                       buffer.role() == buffer_role::reduce || buffer.bytes == 0;
    moved.push_back(stays ? std::nullopt : std::optional(memory_kind::pinned));
  }
  if (std::none_of(moved.begin(), moved.end(), [](const auto& home) { return home.has_value(); })) {
    return std::nullopt;
  }
  const auto best = best_with(moved, true);
  if (!best) return std::nullopt;
  return relocation{"its buffers in pinned memory (xferkit::pinned_allocator)", best->plan.policy(),
                    best->median_seconds};
}

std::optional<relocation> adviser::on_keeping(std::size_t buffer) {
  homes moved(job_.buffers.size());
  moved[buffer] = memory_kind::device;
  const auto best = best_with(moved, false);
  if (!best) return std::nullopt;
  return relocation{fmt::format("buffer {} kept on the device (context::keep)",
                                buffer_label(*job_.source, *job_.buffers[buffer].declared)),
                    best->plan.policy(), best->median_seconds};
}

std::vector<relocation> adviser::advise(double deadline) {
  const trace_range traced("advise");
  std::vector<relocation> advice;
  if (const auto timed_there = on_pinning()) advice.push_back(*timed_there);

  const job_shape shape = describe(job_, machine_.info.capabilities);
  const auto can_be_kept = [](const buffer_shape& buffer) {
    return moves(buffer) && buffer.piece_bytes == 0 && buffer.role != buffer_role::reduce &&
           buffer.role != buffer_role::append;
  };
  for (const std::size_t buffer : largest_buffers(shape, 4, can_be_kept)) {
    const bool matters =
        20 * shape.buffers[buffer].bytes >= std::max(tuned_.bytes_in, tuned_.bytes_out);
    if (!matters || tuned_.items != job_.items) continue;
    if (timer_.elapsed() > deadline) {
      left_out_ = true;
    } else if (const auto timed_there = on_keeping(buffer)) {
      advice.push_back(*timed_there);
    }
  }
  return advice;
}

}  // namespace xferkit::detail
