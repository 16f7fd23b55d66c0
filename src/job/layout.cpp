#include "job/layout.hpp"

#include <algorithm>

#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t deepest = 64;

std::size_t aligned(std::size_t bytes) {
  return round_up(bytes, device_alignment);
}

/// Adds `count` stretches of `bytes` to a run's need, and returns the first one's offset.
std::size_t claim(std::size_t& need, std::size_t bytes, std::size_t count) {
  const std::size_t offset = need;
  need = saturating_add(need, aligned(saturating_multiply(bytes, count)));
  return offset;
}

bool is_cut(const bound_job& job, const schedule& plan) {
  return plan.chunk_bytes != 0 || job.items > job.source->most_items;
}

void check_division(const bound_job& job, const schedule& plan, const capabilities& device,
                    const layout& laid) {
  const auto refuse = [](const std::string& reason) {
    if (!reason.empty()) throw error(errc::unsupported, reason);
  };
  const auto any_managed_view = std::any_of(laid.buffers.begin(), laid.buffers.end(), [](auto& at) {
    return at.way.view == kernel_view::managed;
  });
  const auto any_managed_window =
      std::any_of(laid.buffers.begin(), laid.buffers.end(),
                  [](auto& at) { return at.window == memory_kind::managed; });
  const std::string why_whole = is_cut(job, plan) ? why_unsplittable(job, device) : "";
  refuse(why_whole.empty() || plan.chunk_bytes != 0
             ? why_whole
             : "chunk_items asks for several chunks, but " + why_whole);
  if (laid.chunks() > 1 && any_managed_window && !device.concurrent_managed) {
    refuse("on this device the host cannot touch managed memory while kernels run");
  }
  if (laid.uses_device && job.device_function == nullptr) {
    refuse("the job has no .gpu function");
  }
  if (plan.cpu_threads == 0) return;
  refuse(why_no_cpu_share(job, device));
  if (any_managed_view) refuse("the CPU cannot share chunks of a job that is prefetched");
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.role() == buffer_role::append && (laid.uses_device || laid.chunks() > 1)) {
      refuse("the CPU cannot share chunks of a job that appends");
    }
  }
}

/// The most bytes that any chunk has before and after its pointer.
margins largest_part(const bound_buffer& buffer, const std::vector<std::size_t>& bounds) {
  margins most;
  for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
    if (buffer.role() == buffer_role::append) {
      const std::size_t room = buffer.room_for(bounds[i + 1] - bounds[i]);

      most.after = std::max(most.after, saturating_multiply(room, buffer.declared->element.size));
    } else {
      const byte_span span = buffer.part(bounds[i], bounds[i + 1]);
      if (buffer.kept_at(span) != nullptr) continue;
      most.before = std::max(most.before, span.anchor - span.first);
      most.after = std::max(most.after, span.last - span.anchor);
    }
  }
  return most;
}

/// Whether it has ghosts that no halo reaches, and which therefore never travel.
bool leaves_ghosts(const bound_buffer& buffer) {
  const declaration& declared = *buffer.declared;
  return declared.ghosts.before > declared.halo.before ||
         declared.ghosts.after > declared.halo.after;
}

void lay_partials(const bound_job& job, layout& laid) {
  constexpr std::size_t too_little_to_count = 64 * kib;
  laid.partial_set_bytes = 0;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    if (job.buffers[i].role() != buffer_role::reduce) continue;
    laid.buffers[i].partial_offset = claim(laid.partial_set_bytes, job.buffers[i].bytes, 1);
    laid.flow.finishes_on_host = true;
  }
  laid.partial_bytes =
      saturating_multiply(laid.partial_set_bytes, 2 + laid.flow.slots + laid.host_callers);
  if (laid.partial_bytes > too_little_to_count)
    laid.flow.need[memory_kind::pageable] = laid.partial_bytes;
}

void lay_windows(const bound_job& job, const schedule& plan, layout& laid) {
  traffic staged;  // The most that one chunk sends through each ring.
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    buffer_layout& at = laid.buffers[i];
    if (!at.window) {
      if (at.migrates) laid.managed_in_place += buffer.bytes;
      continue;
    }
    const margins most = largest_part(buffer, laid.bounds);
    const bool guarded = buffer.is_split() && buffer.is_input() &&
                         (laid.bounds.size() > 1 &&
                          (laid.bounds[1] - laid.bounds[0] < job.items || leaves_ghosts(buffer)));
    at.guard = guarded ? device_alignment : 0;
    at.lead = at.guard + aligned(most.before);
    const std::size_t bytes = saturating_add(at.lead + at.guard, aligned(most.after));
    // Calls follow each other, so they share a temporary.
    const bool per_chunk = (buffer.is_split() && !buffer.is_temporary()) || buffer.is_gathered();
    at.landing = at.reordered && per_chunk && laid.flow.slots > 1 ? bytes : 0;
    const std::size_t room = saturating_add(bytes, at.landing);
    at.stride = per_chunk ? room : 0;
    at.offset = claim(laid.flow.need[*at.window], room, per_chunk ? laid.flow.slots : 1);
    if (buffer.role() == buffer_role::append) {
      laid.flow.counts_results = true;
      constexpr std::size_t count_bytes = sizeof(unsigned long long);
      at.counters_offset = claim(laid.flow.need[memory_kind::device], count_bytes, laid.flow.slots);
      if (at.way.host == host_access::staged || buffer.memory == memory_kind::pinned) {
        at.counts_offset = claim(laid.flow.need[memory_kind::pinned], count_bytes, laid.flow.slots);
      }
    }
    if (!at.through_ring) continue;
    const bool goes_up = buffer.is_input() || buffer.role() == buffer_role::reduce;
    if (goes_up) staged.in = saturating_add(staged.in, bytes);
    if (buffer.is_written()) staged.out = saturating_add(staged.out, bytes);
  }
  transfer_shape& flow = laid.flow;
  const bool ramp = plan.ramp && laid.chunks() == 1;
  flow.up = lay_ring(staged.in, flow.slots, plan, ramp, flow.need[memory_kind::pinned]);
  flow.down = lay_ring(staged.out, flow.slots, plan, ramp, flow.need[memory_kind::pinned]);
}

}  // namespace

void check_form(const bound_job& job, const schedule& plan) {
  const auto refuse = [](const char* cause) { throw error(errc::invalid_argument, cause); };
  if (plan.routes.size() != job.buffers.size())
    refuse("a schedule needs one route for each buffer");
  if (plan.depth < 1 || plan.depth > deepest) refuse("depth must be from 1 to 64");
  if (plan.threads < 1) refuse("threads must be at least 1");
  if (plan.block_bytes < 1) refuse("the block size must be at least 1 byte");
  if (plan.cpu_threads > plan.threads) refuse("more threads compute than there are");
}

void lay_out(const bound_job& job, const schedule& plan, const device_description& device,
             std::size_t device_budget, const layout_scope& scope, layout& laid) {
  laid.flow = {};
  laid.managed_in_place = 0;
  laid.cache = plan.cache;
  laid.buffers.assign(job.buffers.size(), {});
  laid.uses_device = plan.contender.empty() && plan.cpu_threads != plan.threads;
  if (!plan.contender.empty()) {
    for (const bound_buffer& buffer : job.buffers) {
      const bool hidden = buffer.needs_window() && buffer.is_on_device() && !buffer.is_temporary();
      if (!hidden && !buffer.is_partly_kept()) continue;
      throw buffer_error(errc::unsupported, *job.source, *buffer.declared,
                         hidden ? "a contender cannot be given a view or a copy of device memory"
                                : "a contender cannot be given an array that is partly kept");
    }
    laid.host_callers = 1;
    laid.bounds.assign(1, 0);
    if (job.items != 0) laid.bounds.push_back(job.items);
    return lay_partials(job, laid);
  }

  check_form(job, plan);
  for (std::size_t i = 0; laid.uses_device && i < job.buffers.size(); ++i) {
    static_cast<settled_route&>(laid.buffers[i]) =
        settle_route(job, job.buffers[i], plan.routes[i], device, scope.queued);
  }
  const auto in_place = [&](std::size_t i) {
    return !laid.buffers[i].window || plan.cpu_threads != 0;
  };
  laid.step = is_cut(job, plan) ? chunk_step(job, in_place, device_budget) : 1;
  cut_chunks(job, {plan.chunk_bytes, plan.ramp, laid.step, scope.begin, scope.first_chunk_only},
             laid.bounds);
  check_division(job, plan, device.capabilities, laid);
  laid.flow.parts = laid.chunks();
  laid.flow.threads = plan.threads;
  laid.flow.computes = true;
  laid.host_callers = std::min(plan.cpu_threads, laid.chunks());
  laid.flow.slots = std::clamp<std::size_t>(laid.chunks(), 1, plan.depth);
  if (plan.most_in_flight != 0) laid.flow.slots = std::min(laid.flow.slots, plan.most_in_flight);
  lay_partials(job, laid);
  if (laid.uses_device) lay_windows(job, plan, laid);
}

}  // namespace xferkit::detail
