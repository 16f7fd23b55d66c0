#include "plan/policies/chunk_size.hpp"

#include <algorithm>
#include <cmath>

#include "device/device_memory.hpp"
#include "plan/policies/settings.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// The rest is for scratch memory that no call has asked for yet, and for items of uneven size.
constexpr double usual_share = 0.5;
constexpr double utmost_share = 15.0 / 16;

std::size_t repeated_bytes_of(const job_shape& shape) {
  std::size_t repeated = 0;
  for (const buffer_shape& buffer : shape.buffers) {
    if (moves(buffer)) repeated = saturating_add(repeated, buffer.repeated_bytes);
  }
  return repeated;
}

/// Each buffer costs a call for each chunk, so many buffers want larger chunks. Dense ones that the
/// kernel maps cost less.
std::size_t balanced_chunk(const job_shape& shape, kernel_view view) {
  std::size_t in = 0;
  std::size_t out = 0;
  for (const buffer_shape& buffer : shape.buffers) {
    if (!moves(buffer) || !buffer.split) continue;
    if (is_input(buffer)) ++in;
    if (buffer.role != buffer_role::in) ++out;
  }
  const std::size_t scale = std::max<std::size_t>(std::max(in, out) / 4, 1);
  const bool staged = is_mostly_staged(shape);
  const bool is_cheap = view == kernel_view::mapped && staged && staged_piece_bytes(shape) == 0;
  const std::size_t calls = (is_cheap ? 64 : 256) * kib * scale;
  const auto balanced = static_cast<std::size_t>(std::sqrt(real(shape.split_bytes) * real(calls)));
  // Too small costs more than too large, so a size just short of a power of two is rounded up.
  return std::min(balanced + balanced / 4, (staged ? 4 * mib : 8 * mib) * scale);
}

/// The largest chunk that leaves room for a full pipeline.
std::size_t roomy_chunk(const job_shape& shape, const device_info& device) {
  const std::size_t fitting = chunk_that_fits(shape, device, least_staging_depth, usual_share);
  if (!is_mostly_staged(shape)) return fitting;
  return std::min(fitting, device.budgets.pinned / 4 / least_staging_depth);
}

/// At most `goal`, with two chunks in flight or one, whichever loses less.
std::size_t chunk_in_little_room(const job_shape& shape, const device_info& device,
                                 std::size_t goal) {
  constexpr double cost_of_no_overlap = 1.6;
  const std::size_t alone = std::min(goal, chunk_that_fits(shape, device, 1, utmost_share));
  const std::size_t paired = std::min(goal, chunk_that_fits(shape, device, 2, utmost_share));
  const auto travel = [&](std::size_t chunk) {
    return 1 + real(repeated_bytes_of(shape)) / real(chunk);
  };
  const bool overlaps = paired >= std::max<std::size_t>(shape.least_chunk_bytes, 1) &&
                        travel(paired) <= cost_of_no_overlap * travel(alone);
  const std::size_t chunk = overlaps ? paired : alone;
  const std::size_t rounded = round_down(chunk, divide_up(floor_power_of_two(chunk), 32));
  // A run keeps a list of its chunks, so millions of them must not be the answer.
  return std::max({rounded, shape.split_bytes >> 22U, std::size_t{1}});
}

}  // namespace

std::size_t chunk_that_fits(const job_shape& shape, const device_info& device,
                            std::size_t in_flight, double share) {
  double room = real(device.budgets.device) - real(shape.work_space.fixed);
  for (const buffer_shape& buffer : shape.buffers) {
    const bool whole = moves(buffer) && !buffer.split && buffer.role == buffer_role::in;
    if (whole) room -= real(round_up(buffer.bytes, device_alignment));
  }
  room = room * share - real(in_flight) * real(shape.in_flight.fixed);
  if (room <= 0) return 0;
  const double per_byte = real(in_flight) * shape.in_flight.per_byte + shape.work_space.per_byte;
  return static_cast<std::size_t>(per_byte > 0 ? std::min(room / per_byte, 0x1p62) : 0x1p62);
}

std::size_t least_economical_chunk(const job_shape& shape) {
  return saturating_multiply(repeated_bytes_of(shape), 8);
}

std::size_t default_chunk(const job_shape& shape, const device_info& device, kernel_view view) {
  const std::size_t economical = least_economical_chunk(shape);
  const std::size_t wanted = floor_power_of_two(
      std::min(std::max(balanced_chunk(shape, view), economical), shape.split_bytes / 2));
  const std::size_t essential = std::min(std::max(economical, 4 * kib), wanted);
  const std::size_t roomy = floor_power_of_two(roomy_chunk(shape, device));
  return roomy >= essential ? std::min(wanted, roomy)
                            : chunk_in_little_room(shape, device, essential);
}

std::size_t real_chunk(const job_shape& shape, std::size_t chunk_bytes) {
  const std::size_t asked = chunk_bytes == 0 ? shape.split_bytes : chunk_bytes;
  return std::min(
      {std::max(asked, shape.least_chunk_bytes), shape.most_chunk_bytes, shape.split_bytes});
}

std::size_t chunks_in_flight(const job_shape& shape, const device_info& device,
                             std::size_t chunk_bytes, std::size_t depth) {
  const std::size_t chunk = real_chunk(shape, chunk_bytes);
  // A large chunk has its blocks for overlap: one chunk for each stage and one to spare will do.
  std::size_t count = chunk > largest_staged_chunk ? std::min<std::size_t>(depth, 4) : depth;
  const auto fit = [&] {
    return chunk <= chunk_that_fits(shape, device, count, count > 2 ? usual_share : utmost_share);
  };
  while (count > 1 && !fit()) --count;
  return count;
}

plan in_chunks_of(const plan& base, std::size_t chunk_bytes) {
  const plan resized = base.with_bytes("chunk", chunk_bytes);
  return base.policy() == "pageable" || chunk_bytes == 0 ? resized : resized.with_number("ramp", 0);
}

// Each chunk of a packed buffer costs a kernel that waits for the link twice.
plan with_packed_chunks(const plan& packed, const job_shape& shape, const device_info& device) {
  const std::size_t usual = packed.bytes("chunk").value_or(0);
  if (usual == 0) return packed;
  const std::size_t wanted = std::min(
      {8 * usual, largest_staged_chunk, shape.split_bytes / 2, roomy_chunk(shape, device)});
  return packed.with_bytes("chunk", std::max(usual, floor_power_of_two(wanted)));
}

bool fits_whole(const job_shape& shape, std::size_t budget) {
  std::size_t bytes = 0;
  for (const buffer_shape& buffer : shape.buffers) {
    if (moves(buffer)) bytes += round_up(buffer.bytes, device_alignment) + device_alignment;
  }
  return bytes <= budget;
}

bool fits_device_whole(const job_shape& shape, std::size_t budget) {
  const double work =
      real(shape.work_space.fixed) + shape.work_space.per_byte * real(shape.split_bytes);
  return work <= real(budget) &&
         fits_whole(shape,
                    budget - std::min(budget, static_cast<std::size_t>(std::min(work, 0x1p62))));
}

}  // namespace xferkit::detail
