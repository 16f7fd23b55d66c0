#include "steps/step_layout.hpp"

#include <algorithm>
#include <numeric>

#include "job/chunking.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

using home = step_buffer::home;

bool is_plain_device_memory(const bound_buffer& buffer) {
  return buffer.memory == memory_kind::device && !buffer.needs_window();
}

home home_of(const bound_buffer& buffer) {
  if (buffer.bytes == 0 || buffer.is_temporary()) return home::none;
  if (buffer.role() == buffer_role::reduce) return home::partials;
  if (is_plain_device_memory(buffer) && !buffer.declared->is_state) return home::in_place;
  return buffer.declared->divided == division::even ? home::rows : home::whole;
}

// A coarser granule keeps the function's pointers aligned, but each step then trails the one before
// it by more rows. So alignment is kept as far as that costs little memory.
std::size_t choose_granule(const bound_job& job, bool skewed, std::size_t device_room,
                           double work_an_item) {
  std::size_t aligning = 1;
  std::size_t row_bytes = 0;
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.is_temporary()) work_an_item += static_cast<double>(buffer.item_bytes);
    if (buffer.item_bytes == 0 || buffer.is_temporary()) continue;
    aligning = std::max(aligning, device_alignment / std::gcd(device_alignment, buffer.item_bytes));
    row_bytes = std::max(row_bytes, buffer.item_bytes);
  }
  const job_data& source = *job.source;
  const std::size_t affordable = skewed ? std::min(64 * kib, device_room / 1024) : device_room / 64;
  for (;; aligning /= 2) {
    const std::size_t multiple =
        saturating_multiply(source.multiple_of, aligning / std::gcd(aligning, source.multiple_of));
    const std::size_t granule = least_chunk_items(source, multiple);
    const bool cheap =
        saturating_multiply(aligning, row_bytes) <= affordable &&
        work_an_item <= static_cast<double>(device_room) / static_cast<double>(2 * aligning);
    // A granule beyond the items means one call, and any larger number would only waste rows.
    if (aligning == 1 || (cheap && granule <= source.most_items))
      return std::min(granule, job.items);
  }
}

/// Adds room for `before` and `after` bytes around an aligned place, and returns that place.
std::size_t claim_around(std::size_t& need, std::size_t before, std::size_t after) {
  const std::size_t place = round_up(saturating_add(need, before), device_alignment);
  need = saturating_add(place, after);
  return place;
}

}  // namespace

void lay_rows(const bound_job& job, std::size_t device_room, double scratch_an_item,
              bool all_ghosts, step_layout& laid) {
  laid.buffers.assign(job.buffers.size(), {});
  margins ghosts;
  margins halo;
  std::size_t skew = 0;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    step_buffer& at = laid.buffers[i];
    at.lives = home_of(buffer);
    if (at.lives != home::rows) continue;
    byte_span span = buffer.part(0, job.items);
    if (all_ghosts) span = {0, span.anchor, buffer.bytes};
    // For now these count from item 0, backwards and forwards.
    at.first_row = (span.anchor - span.first) / buffer.item_bytes;
    at.end_row = (span.last - span.anchor) / buffer.item_bytes;
    at.halo = {std::min(buffer.declared->halo.before, at.first_row + job.items),
               std::min(buffer.declared->halo.after, at.end_row)};
    ghosts = {std::max(ghosts.before, at.first_row),
              std::max(ghosts.after, at.end_row - job.items)};
    halo = {std::max(halo.before, at.halo.before), std::max(halo.after, at.halo.after)};
    if (buffer.declared->is_state) skew = std::max({skew, at.halo.before, at.halo.after});
  }

  row_grid& grid = laid.grid;
  grid.items = job.items;
  grid.granule = choose_granule(job, skew != 0, device_room, scratch_an_item);
  grid.origin = round_up(ghosts.before, grid.granule);
  grid.rows = round_up(grid.origin + job.items + ghosts.after, grid.granule);
  grid.skew = round_up(skew, grid.granule);
  grid.lead = round_up(halo.after, grid.granule);
  grid.trail = halo.before;
  for (step_buffer& at : laid.buffers) {
    at.first_row = grid.origin - at.first_row;
    at.end_row += grid.origin;
  }
}

// A step may come to the end of the ring, which cuts one call in two.
std::size_t calls_a_part(const step_division& division) {
  return divide_up(division.chunk, division.call) + (division.stays ? 0 : 1);
}

std::size_t lay_device_memory(const bound_job& job, step_layout& laid) {
  const step_division& division = laid.division;
  const std::size_t ring = division.ring(laid.grid);
  const std::size_t call = std::min(division.call, job.items);
  laid.partials_a_slot = calls_a_part(division);
  std::size_t need = 0;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    step_buffer& at = laid.buffers[i];
    const auto claim_rows = [&](std::size_t before, std::size_t rows, std::size_t after) {
      const std::size_t ahead = saturating_multiply(saturating_add(rows, after), buffer.item_bytes);
      return claim_around(need, before * buffer.item_bytes + laid.guard,
                          saturating_add(ahead, laid.guard));
    };
    at.first_side_in_place =
        at.lives == home::in_place || (division.stays && is_plain_device_memory(buffer));
    const std::size_t sides = buffer.declared->is_state ? 2 : 1;
    for (std::size_t side = at.first_side_in_place ? 1 : 0; side < sides; ++side) {
      if (at.lives == home::whole) {
        at.sides[side] = claim_around(need, 0, buffer.part(0, job.items).size());
      } else if (at.lives == home::rows && division.stays) {
        const std::size_t origin = laid.grid.origin;
        at.sides[side] = claim_rows(origin - at.first_row, at.end_row - origin, 0);
      } else if (at.lives == home::rows) {
        at.sides[side] = claim_rows(at.halo.before, ring, at.halo.after);
      }
    }
    if (at.lives == home::partials) {
      const std::size_t count = 2 + division.slots * laid.partials_a_slot;
      at.sides[0] = claim_around(
          need, 0, saturating_multiply(round_up(buffer.bytes, device_alignment), count));
    }
    if (!buffer.is_temporary() && !buffer.declared->overwritable) continue;
    if (buffer.item_bytes == 0) {
      at.work = claim_around(need, 0, buffer.bytes);
    } else {
      const std::size_t all = buffer.bytes / buffer.item_bytes;
      const margins& halo = buffer.declared->halo;
      at.work = claim_rows(std::min(halo.before, all), call, std::min(halo.after, all));
    }
  }
  return need;
}

void lay_flow(const bound_job& job, const schedule& staging, step_layout& laid) {
  transfer_shape& flow = laid.flow;
  flow = {};
  flow.slots = laid.division.pieces_in_flight();
  flow.threads = staging.threads;
  flow.computes = true;
  flow.reads_own_results = true;
  flow.need[memory_kind::device] = lay_device_memory(job, laid);
  laid.cache = staging.cache;
  laid.result_set_bytes = 0;

  traffic staged;  // The most that one piece sends through each ring.
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    step_buffer& at = laid.buffers[i];
    const bool reduces = at.lives == home::partials;
    if (reduces) {
      at.host_offset = claim_around(laid.result_set_bytes, 0, buffer.bytes);
      flow.finishes_on_host = true;
    }
    if (!at.travels.through_ring) continue;
    const std::size_t rows =
        std::min(divide_up(laid.division.chunk, laid.division.pieces()), at.end_row - at.first_row);
    const std::size_t bytes =
        round_up(at.lives == home::rows ? rows * buffer.item_bytes : buffer.bytes, 256);
    if (buffer.is_input() || reduces) staged.in += bytes;
    if (buffer.is_written()) staged.out += bytes;
  }
  laid.result_set_bytes = round_up(laid.result_set_bytes, device_alignment);
  const bool ramp = staging.ramp && laid.division.chunk >= laid.grid.rows;
  flow.up = lay_ring(staged.in, flow.slots, staging, ramp, flow.need[memory_kind::pinned]);
  flow.down = lay_ring(staged.out, flow.slots, staging, ramp, flow.need[memory_kind::pinned]);
}

}  // namespace xferkit::detail
