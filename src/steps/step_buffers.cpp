#include "steps/step_buffers.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

using lives_in = step_buffer::home;

// The partial results of a `reduce` buffer that come before the parts' own.
constexpr std::size_t identity_partial = 0;
constexpr std::size_t ignored_partial = 1;  // On the host, this one is the total.
constexpr std::size_t total_partial = 1;
constexpr std::size_t own_partials = 2;

void fill_with_identity(const bound_buffer& buffer, std::byte* target) {
  const std::size_t size = buffer.declared->element.size;
  for (std::size_t at = 0; at < buffer.bytes; at += size) {
    std::memcpy(target + at, buffer.declared->reduction->identity(), size);
  }
}

}  // namespace

void deliver_identities(const bound_job& job) {
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.role() == buffer_role::reduce) fill_with_identity(buffer, buffer.data.base());
  }
}

step_buffers::step_buffers(const bound_job& job, const step_layout& laid, const backend& device)
    : job_(job), laid_(laid), device_(device) {
  if (laid_.result_set_bytes == 0) return;
  results_.reserve(laid_.result_set_bytes *
                   (own_partials + laid_.division.slots * laid_.partials_a_slot));
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    if (laid_.buffers[i].lives != lives_in::partials) continue;
    fill_with_identity(job_.buffers[i], host_partial(i, identity_partial));
    fill_with_identity(job_.buffers[i], host_partial(i, total_partial));
  }
}

std::byte* step_buffers::row_at(std::size_t buffer, std::size_t side,
                                const row_stretch& rows) const {
  const bound_buffer& bound = job_.buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  if (!laid_.division.stays) return device_bytes(at.sides[side] + rows.place * bound.item_bytes);
  const std::size_t row = bound.ghosts().before + rows.row - laid_.grid.origin;
  return byte_at(buffer, side, row * bound.item_bytes);
}

std::byte* step_buffers::byte_at(std::size_t buffer, std::size_t side, std::size_t offset) const {
  const bound_buffer& bound = job_.buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  if (side == 0 && at.first_side_in_place) return bound.on_device + bound.data.distance(offset);
  return device_bytes(at.sides[side] + offset - bound.part(0, 0).anchor);
}

row_stretch step_buffers::clipped(std::size_t buffer, row_stretch rows) const {
  const step_buffer& at = laid_.buffers[buffer];
  const std::size_t first = std::max(rows.row, at.first_row);
  const std::size_t end = std::min(rows.row + rows.count, at.end_row);
  rows.place += first - rows.row;
  rows.row = first;
  rows.count = end - std::min(end, first);
  return rows;
}

segment step_buffers::segment_of(std::size_t buffer, std::size_t offset, std::size_t bytes,
                                 std::byte* window) const {
  const bound_buffer& bound = job_.buffers[buffer];
  const settled_route& travels = laid_.buffers[buffer].travels;
  segment moved;
  moved.host = bound.data;
  moved.offset = offset;
  moved.bytes = bytes;
  moved.window = window;
  moved.step = segment::device_step::copy;
  moved.through_ring = travels.through_ring;
  moved.pageable = travels.pageable;
  moved.by_kernel = travels.by_kernel;
  moved.cache = laid_.cache;
  moved.streaming = is_worth_streaming(bound.bytes);
  return moved;
}

// Where a part of the buffer is kept, its values are there, and the host's are stale.
void step_buffers::add_bytes(std::size_t buffer, std::size_t side, std::size_t offset,
                             std::size_t bytes, std::byte* window,
                             std::vector<segment>& segments) const {
  if (side == 0 && laid_.buffers[buffer].first_side_in_place) return;
  const kept_stripes kept = job_.buffers[buffer].kept();
  for (std::size_t done = 0; done < bytes; done += segments.back().bytes) {
    const std::size_t at = offset + done;
    const kept_stripes::stretch next = kept.from(at);
    segment& piece = segments.emplace_back(
        segment_of(buffer, at, std::min(next.end - at, bytes - done), window + done));
    if (next.on_device == nullptr) continue;
    piece.host = view(next.on_device);
    piece.offset = 0;
    piece.through_ring = piece.pageable = false;
  }
}

void step_buffers::add_rows(std::size_t buffer, std::size_t side, const row_stretch& rows,
                            std::vector<segment>& segments) const {
  if (rows.count == 0) return;
  const bound_buffer& bound = job_.buffers[buffer];
  const std::size_t row = bound.ghosts().before + rows.row - laid_.grid.origin;
  add_bytes(buffer, side, row * bound.item_bytes, rows.count * bound.item_bytes,
            row_at(buffer, side, rows), segments);
}

void step_buffers::add_whole(std::size_t buffer, std::size_t side,
                             std::vector<segment>& segments) const {
  const byte_span span = job_.buffers[buffer].part(0, job_.items);
  add_bytes(buffer, side, span.first, span.size(), byte_at(buffer, side, span.first), segments);
}

void step_buffers::list_uploads(const std::vector<row_stretch>& arriving, bool first,
                                std::vector<segment>& uploads) {
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    if (lives == lives_in::rows && buffer.is_input()) {
      for (const row_stretch& rows : arriving) add_rows(i, 0, clipped(i, rows), uploads);
    } else if (lives == lives_in::whole && buffer.is_input() && first) {
      add_whole(i, 0, uploads);
    } else if (lives == lives_in::partials && first) {
      uploads.push_back(segment_of(i, 0, buffer.bytes, device_partial(i, identity_partial)));
      uploads.back().host = view(host_partial(i, identity_partial));
    }
  }
}

void step_buffers::copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes != 0) device_.queues->copy(queue::compute, to, from, bytes);
}

// The device idles before each launch, so two copies of one size become one, of a box with two
// runs.
void step_buffers::copy_soon(std::byte* to, std::byte* from, std::size_t bytes) {
  if (!device_.description.runs_own_kernels) return copy_on_device(to, from, bytes);
  const auto twin = std::find_if(copies_.begin(), copies_.end(), [&](const box_copy& each) {
    return each.bytes == bytes && each.to.box.axes.empty();
  });
  if (twin == copies_.end())
    return copies_.push_back({{view(to).box(), 0}, {view(from).box(), 0}, bytes});
  for (const auto& [box, second] : {std::pair(&twin->to.box, to), {&twin->from.box, from}}) {
    box->run = bytes;
    box->axes.push_back({2, address_of(second) - address_of(box->base)});
  }
  twin->bytes *= 2;
}

void step_buffers::launch_copies() {
  for (const box_copy& each : copies_) device_.queues->add(queue::compute, box_copies{{each}});
  copies_.clear();
}

void step_buffers::fill_second_sides(const std::vector<row_stretch>& arriving, bool first) {
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    if (!buffer.declared->is_state) continue;
    if (lives == lives_in::whole && first)
      copy_on_device(byte_at(i, 1, 0), byte_at(i, 0, 0), buffer.bytes);
    if (lives != lives_in::rows) continue;
    for (const row_stretch& arrived : arriving) {
      const row_stretch rows = clipped(i, arrived);
      if (rows.count == 0) continue;
      copy_on_device(row_at(i, 1, rows), row_at(i, 0, rows), rows.count * buffer.item_bytes);
    }
  }
}

void step_buffers::wrap_halo(std::size_t buffer, std::size_t side, const row_stretch& rows) {
  const step_buffer& at = laid_.buffers[buffer];
  const std::size_t row_bytes = job_.buffers[buffer].item_bytes;
  const std::size_t ring = laid_.division.ring(laid_.grid);
  std::byte* const start = device_bytes(at.sides[side]);
  std::byte* const end = start + ring * row_bytes;
  const std::size_t before = std::min(at.halo.before, rows.row - at.first_row);
  if (before > rows.place) {
    const std::size_t bytes = (before - rows.place) * row_bytes;
    copy_soon(start - bytes, end - bytes, bytes);
  }
  const std::size_t after = std::min(at.halo.after, at.end_row - rows.row - rows.count);
  if (const std::size_t last = rows.place + rows.count + after; last > ring)
    copy_soon(end, start, (last - ring) * row_bytes);
}

void step_buffers::wrap_halos(const row_stretch& rows) {
  if (laid_.division.stays) return;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bool is_state = job_.buffers[i].declared->is_state;
    if (laid_.buffers[i].lives == lives_in::rows && (is_state || rows.fresh))
      wrap_halo(i, is_state ? rows.side : 0, rows);
  }
}

void step_buffers::prepare_call(const row_stretch& rows, std::optional<std::size_t> partial,
                                std::vector<argument>& arguments) {
  const std::size_t number = partial ? own_partials + *partial : ignored_partial;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    if (laid_.buffers[i].lives != lives_in::partials) continue;
    copy_soon(device_partial(i, number), device_partial(i, identity_partial),
              job_.buffers[i].bytes);
  }
  launch_copies();
  for (std::size_t i = 0; i < job_.buffers.size(); ++i)
    arguments[i] = argument_for(i, rows, number);
}

argument step_buffers::argument_for(std::size_t buffer, const row_stretch& rows,
                                    std::size_t partial) {
  const bound_buffer& bound = job_.buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  const bool is_state = bound.declared->is_state;
  const std::size_t side = is_state ? rows.side : 0;
  const std::size_t begin = rows.row - laid_.grid.origin;
  const byte_span span = bound.part(begin, begin + rows.count);
  std::byte* now = nullptr;
  std::byte* next = nullptr;
  if (at.lives == lives_in::partials) {
    now = device_partial(buffer, partial);
  } else if (at.lives == lives_in::rows) {
    now = row_at(buffer, side, rows);
    if (is_state) next = row_at(buffer, 1 - side, rows);
  } else if (at.lives != lives_in::none) {
    now = byte_at(buffer, side, span.anchor);
    if (is_state) next = byte_at(buffer, 1 - side, span.anchor);
  }

  if (bound.declared->overwritable && now != nullptr) {
    const std::size_t before = span.anchor - span.first;
    copy_on_device(device_bytes(at.work - before), now - before, span.size());
  }
  if (bound.is_temporary() || bound.declared->overwritable) now = device_bytes(at.work);
  argument seen = bound.in_window(now, span);
  if (at.lives == lives_in::in_place) seen.pitch = bound.declared->pitch;
  seen.next = next;
  return seen;
}

void step_buffers::list_downloads(const std::vector<row_stretch>& leaving, partial_range partials,
                                  bool last, std::vector<segment>& downloads) {
  const std::size_t steps = laid_.steps;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    const bool is_state = buffer.declared->is_state;
    if (!buffer.is_written()) continue;
    if (lives == lives_in::whole && last) add_whole(i, is_state ? steps % 2 : 0, downloads);
    if (lives == lives_in::rows && laid_.buffers[i].first_side_in_place) {
      // Not sooner, since the last step may still be reading that side.
      if (last) add_rows(i, steps % 2, {laid_.grid.origin, job_.items}, downloads);
      continue;
    }
    for (const row_stretch& rows : leaving) {
      const bool wanted = buffer.is_input() || rows.step == steps;
      if (lives == lives_in::rows && wanted) add_rows(i, is_state ? rows.side : 0, rows, downloads);
    }
    for (std::size_t k = 0; lives == lives_in::partials && k < partials.count; ++k) {
      const std::size_t number = own_partials + partials.first + k;
      downloads.push_back(segment_of(i, 0, buffer.bytes, device_partial(i, number)));
      downloads.back().host = view(host_partial(i, number));
    }
  }
}

std::byte* step_buffers::device_partial(std::size_t buffer, std::size_t number) const {
  return device_bytes(laid_.buffers[buffer].sides[0] +
                      number * round_up(job_.buffers[buffer].bytes, device_alignment));
}

std::byte* step_buffers::host_partial(std::size_t buffer, std::size_t number) {
  return results_.data() + number * laid_.result_set_bytes + laid_.buffers[buffer].host_offset;
}

void step_buffers::combine(partial_range partials, bool last) {
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    if (laid_.buffers[i].lives != lives_in::partials) continue;
    const bound_buffer& buffer = job_.buffers[i];
    std::byte* const total = host_partial(i, total_partial);
    for (std::size_t k = 0; k < partials.count; ++k) {
      buffer.declared->reduction->combine(total, host_partial(i, own_partials + partials.first + k),
                                          buffer.declared->count);
    }
    if (last) std::memcpy(buffer.data.base(), total, buffer.bytes);
  }
}

}  // namespace xferkit::detail
