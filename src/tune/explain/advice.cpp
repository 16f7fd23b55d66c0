#include "tune/explain/advice.hpp"

#include <algorithm>

#include "job/shape.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"
#include "plan/ranking.hpp"
#include "platform/trace_range.hpp"
#include "tune/search/time_limits.hpp"
#include "tune/verify/elements.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

std::optional<finding> time_step_in(const bound_job& job) {
  const auto is_grid = [](const bound_buffer& buffer) {
    return buffer.item_bytes != 0 && !buffer.is_on_device();
  };
  const auto appends = [](const bound_buffer& each) { return each.role() == buffer_role::append; };
  if (std::any_of(job.buffers.begin(), job.buffers.end(), appends)) return std::nullopt;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& now = job.buffers[i];
    if (!is_grid(now) || now.declared->halo.before + now.declared->halo.after == 0) continue;
    for (std::size_t k = 0; k < job.buffers.size(); ++k) {
      const bound_buffer& next = job.buffers[k];
      if (is_grid(next) && next.role() == buffer_role::out && next.item_bytes == now.item_bytes &&
          next.declared->element.size == now.declared->element.size)
        return finding{topic::looks_like_a_step, {i, k}};
    }
  }
  return std::nullopt;
}

// Pinned memory would spare such a plan its staging, and nothing of the kernel's time.
bool adviser::mapping_is_ruinous() const {
  const auto maps = [](const candidate& timed) { return timed.plan.policy() == "zero_copy"; };
  const auto best = std::find_if(tuned_.candidates.begin(), tuned_.candidates.end(), maps);
  return best != tuned_.candidates.end() &&
         best->median_seconds >
             std::max(2 * tuned_.best().median_seconds, time_limits::long_run_seconds);
}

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
  if (also_mapped && !mapping_is_ruinous()) others.emplace_back("zero_copy");
  for (const plan& other : others) {
    if (!passed(other)) continue;
    if (tried.empty() || other.policy() != tried.front().policy()) {
      tried.push_back(other);
    } else if (also_mapped) {
      tried.front() = other;  // The winner's settings were chosen for staging.
    }
  }
  return tried;
}

// Getting new pages costs more than copying into them does, and cannot be cut short.
double adviser::seconds_to_move(const homes& moved) const {
  constexpr double slow_rate_per_thread = 0.25e9;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (moved[i]) bytes += job_.buffers[i].part(0, data_.job().items).size();
  }
  const std::size_t threads = std::min<std::size_t>(machine_.info.threads, 16);
  return static_cast<double>(bytes) / (slow_rate_per_thread * static_cast<double>(threads));
}

std::optional<relocation> adviser::time_with(const finding& change, const homes& moved,
                                             std::size_t kept_bytes) {
  if (!timer_.has_time_for(seconds_to_move(moved))) {
    left_out_ = true;
    return std::nullopt;
  }
  std::optional<relocation> best;
  static_cast<void>(failure_of([&] {
    working_copy data(data_, moved);
    if (change.about == topic::outputs_reused) {
      data.reuse_outputs();
      data.restore(first_poison);
    }
    if (kept_bytes != 0) data.keep_part(*change.buffers.begin(), kept_bytes);
    const job_shape shape = describe(data.job(), machine_);
    const proposer plans(policies_, shape, machine_.available(), rates_, tuned_.kernel_seconds);
    effort brief;
    brief.screening_visits = brief.finalists = tuned_.best().median_seconds > 2e-3 ? 1 : 2;
    brief.final_visits = 2 * brief.screening_visits;
    ranking ranked(brief);
    ranked.stop_exploring();
    std::vector<arranged_plan> ways;
    for (const plan& tried : plans_to_try(plans, change.about == topic::buffers_pinned)) {
      ways.push_back({tried, plans.arrange(tried)});
      ranked.enter(tried.policy(), 0);
    }
    for (auto step = ranked.next(); step && !timer_.out_of_time(); step = ranked.next()) {
      const auto time = [&] { ranked.record(step->index, timer_.visit(data, ways[step->index])); };
      if (!failure_of(time).empty()) ranked.withdraw(step->index);
    }
    if (const auto first = ranked.leader()) {
      const bool scaled = data.job().items != tuned_.items;
      const double factor =
          scaled ? static_cast<double>(tuned_.items) / static_cast<double>(data.job().items) : 1;
      best = {change, ways[*first].plan.policy(), factor * ranked[*first].typical, scaled,
              factor * data.unpin()};
    }
  }));
  return best;
}

std::optional<relocation> adviser::on_reusing() {
  if (data_.untouched_outputs().empty()) return std::nullopt;
  return time_with({topic::outputs_reused}, homes(job_.buffers.size()));
}

std::optional<relocation> adviser::on_pinning() {
  homes moved;
  for (const bound_buffer& buffer : job_.buffers) {
    const bool stays = buffer.is_on_device() || buffer.is_scattered() || buffer.is_partly_kept() ||
                       buffer.memory == memory_kind::pinned ||
                       buffer.role() == buffer_role::reduce || buffer.bytes == 0;
    moved.push_back(stays ? std::nullopt : std::optional(memory_kind::pinned));
  }
  if (std::none_of(moved.begin(), moved.end(), [](const auto& home) { return home.has_value(); })) {
    return std::nullopt;
  }
  return time_with({topic::buffers_pinned}, moved);
}

std::optional<relocation> adviser::on_keeping(std::size_t buffer) {
  homes moved(job_.buffers.size());
  const bound_buffer& array = job_.buffers[buffer];
  const std::size_t room = machine_.room_to_keep();
  if (array.bytes <= room) {
    moved[buffer] = memory_kind::device;
    return time_with({topic::buffer_kept, {buffer}}, moved);
  }
  const bool can_keep_part = array.is_split() && is_on_host(array.memory) &&
                             array.data.is_dense() && !array.needs_window();
  if (!can_keep_part || room < array.bytes / 20) return std::nullopt;
  return time_with({topic::part_kept, {buffer}, readable_size(room)}, moved, room);
}

std::vector<relocation> adviser::advise() {
  const trace_range traced("advise");
  std::vector<relocation> advice;
  if (const auto timed_so = on_reusing()) advice.push_back(*timed_so);
  if (const auto timed_there = on_pinning()) advice.push_back(*timed_there);

  const job_shape shape = describe(job_, machine_);
  const traffic all = declared_traffic(job_);
  const auto can_be_kept = [](const buffer_shape& buffer) {
    return moves(buffer) && buffer.piece_bytes == 0 && buffer.role != buffer_role::reduce &&
           buffer.role != buffer_role::append;
  };
  for (const std::size_t buffer : largest_buffers(shape, 4, can_be_kept)) {
    const bool matters = 20 * shape.buffers[buffer].bytes >= std::max(all.in, all.out);
    if (!matters || job_.buffers[buffer].is_partly_kept()) continue;
    if (const auto timed_there = on_keeping(buffer)) advice.push_back(*timed_there);
  }
  return advice;
}

}  // namespace xferkit::detail
