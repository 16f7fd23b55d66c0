#include "job/layout.hpp"

#include <algorithm>
#include <numeric>

#include "device/packed_tile.hpp"
#include "job/chunking.hpp"
#include "job/routing.hpp"
#include "job/shape.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t window_alignment = 256;
constexpr std::size_t deepest = 64;

std::size_t aligned(std::size_t bytes) {
  return round_up(bytes, window_alignment);
}

/// Adds `count` stretches of `bytes` to an arena, and returns the first one's offset.
std::size_t claim(std::size_t& arena, std::size_t bytes, std::size_t count) {
  const std::size_t offset = arena;
  arena = saturating_add(arena, aligned(saturating_multiply(bytes, count)));
  return offset;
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
  if (plan.chunk_bytes != 0) refuse(why_unsplittable(job, device));
  if (laid.chunks() > 1 && any_managed_window && !device.concurrent_managed) {
    refuse("on this device the host cannot touch managed memory while kernels run");
  }
  if (laid.uses_device && job.device_function == nullptr && job.source->cpu) {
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

std::size_t chunk_step(const bound_job& job, const schedule& plan, const layout& laid) {
  std::size_t power = 1;
  for (std::size_t i = 0; plan.chunk_bytes != 0 && i < job.buffers.size(); ++i) {
    const bool in_place = !laid.buffers[i].window || plan.cpu_threads != 0;
    if (in_place) power = std::max(power, aligned_step(job.buffers[i]));
  }
  const std::size_t multiple = job.source->multiple_of;
  return saturating_multiply(multiple, power / std::gcd(power, multiple));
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
      most.before = std::max(most.before, span.anchor - span.first);
      most.after = std::max(most.after, span.last - span.anchor);
    }
  }
  return most;
}

ring_layout lay_ring(std::size_t staged, const schedule& plan, layout& laid) {
  ring_layout ring;
  ring.capacity = aligned(std::min(staged, plan.block_bytes));
  ring.ramp = plan.ramp && laid.chunks() == 1 && staged > ring.capacity;
  const std::size_t per_chunk = staged == 0 ? 1 : divide_up(staged, ring.capacity);
  ring.blocks =
      ring.ramp ? plan.depth : std::min(plan.depth, saturating_multiply(laid.slots, per_chunk));
  ring.stride =
      saturating_add(ring.capacity, aligned(ring.capacity / tile_bytes * sizeof(packed_tile)));
  ring.offset = claim(laid.need[memory_kind::pinned], ring.stride, ring.blocks);
  return ring;
}

void lay_windows(const bound_job& job, const schedule& plan, layout& laid) {
  traffic staged;  // The most that one chunk sends through each ring.
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    buffer_layout& at = laid.buffers[i];
    if (!at.window) {
      if (at.way.view == kernel_view::managed) laid.managed_in_place += buffer.bytes;
      continue;
    }
    const margins most = largest_part(buffer, laid.bounds);
    const bool guarded = buffer.is_split() && buffer.is_input() && laid.chunks() > 1;
    at.guard = guarded ? window_alignment : 0;
    at.lead = at.guard + aligned(most.before);
    const std::size_t bytes = saturating_add(at.lead + at.guard, aligned(most.after));
    const bool per_chunk = buffer.is_split() || buffer.is_gathered();
    at.stride = per_chunk ? bytes : 0;
    if (buffer.given_window == nullptr) {
      at.offset = claim(laid.need[*at.window], bytes, per_chunk ? laid.slots : 1);
    }
    if (buffer.role() == buffer_role::append) {
      constexpr std::size_t count_bytes = sizeof(unsigned long long);
      at.counters_offset = claim(laid.need[memory_kind::device], count_bytes, laid.slots);
      if (at.way.host == host_access::staged || buffer.memory == memory_kind::pinned) {
        at.counts_offset = claim(laid.need[memory_kind::pinned], count_bytes, laid.slots);
      }
    }
    if (!at.uses_ring()) continue;
    const bool goes_up = buffer.is_input() || buffer.role() == buffer_role::reduce;
    if (goes_up) staged.in = saturating_add(staged.in, bytes);
    if (buffer.is_written()) staged.out = saturating_add(staged.out, bytes);
  }
  laid.up = lay_ring(staged.in, plan, laid);
  laid.down = lay_ring(staged.out, plan, laid);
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

void lay_out(const bound_job& job, const schedule& plan, const capabilities& device, layout& laid) {
  laid.need = {};
  laid.managed_in_place = 0;
  laid.cache = plan.cache;
  laid.buffers.assign(job.buffers.size(), {});
  laid.uses_device = plan.contender.empty() && plan.cpu_threads != plan.threads;
  if (!plan.contender.empty()) return cut_chunks(job, 0, false, 1, laid.bounds);

  check_form(job, plan);
  for (std::size_t i = 0; laid.uses_device && i < job.buffers.size(); ++i) {
    laid.buffers[i].way = settle_route(job, job.buffers[i], plan.routes[i], device);
    laid.buffers[i].window = window_kind(job.buffers[i], laid.buffers[i].way);
  }
  cut_chunks(job, plan.chunk_bytes, plan.ramp, chunk_step(job, plan, laid), laid.bounds);
  check_division(job, plan, device, laid);
  laid.slots = std::clamp<std::size_t>(laid.chunks(), 1, plan.depth);
  if (laid.uses_device) lay_windows(job, plan, laid);
}

}  // namespace xferkit::detail
