#include "steps/wavefront.hpp"

#include <xferkit/error.hpp>

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

// Between two reports of progress, when nothing travels.
constexpr std::size_t resident_steps_a_part = 64;

}  // namespace

std::size_t row_grid::lag(std::size_t fuse) const {
  return saturating_add(lead, saturating_multiply(fuse - 1, skew));
}

// A chunk may arrive while the one `slots - 1` before it is still computed and leaves.
std::size_t step_division::ring(const row_grid& grid) const {
  if (stays) return grid.rows;
  const std::size_t behind = saturating_add(grid.lag(fuse), grid.trail);
  const std::size_t needed = saturating_add(saturating_multiply(slots, chunk), behind);
  return std::max(least_ring, round_up(needed, grid.granule));
}

std::size_t step_division::pieces() const {
  constexpr std::size_t most_pieces = 8;
  return !stays && slots == 2 ? std::min(chunk, most_pieces) : 1;
}

std::size_t wavefront::sweep::start_of(std::size_t trip) const {
  return first_step + trip * (steps / trips) + std::min(trip, steps % trips);
}

wavefront::wavefront(const row_grid& grid, const step_division& division, std::size_t steps,
                     head_start head)
    : grid_(grid), division_(division), head_(head), ring_(division.ring(grid)) {
  if (saturating_multiply(steps, saturating_add(grid.rows, grid.skew)) > too_large / 4) {
    throw error(errc::unsupported, "the number of steps times the number of items overflows");
  }
  if (division.stays && division.chunk >= grid.rows) {
    add_sweep(steps, resident_steps_a_part, grid.rows);
  } else if (!division.stays || steps <= division.fuse) {
    add_sweep(steps, division.fuse, division.chunk);
  } else {
    const std::size_t arriving = std::min(division.fuse, steps / 2);
    const std::size_t leaving = std::min(division.fuse, steps - arriving);
    add_sweep(arriving, arriving, division.chunk);
    add_sweep(steps - arriving - leaving, resident_steps_a_part, grid.rows);
    add_sweep(leaving, leaving, division.chunk);
  }
}

void wavefront::add_sweep(std::size_t steps, std::size_t fuse, std::size_t chunk) {
  if (steps == 0) return;
  sweep& added = sweeps_.emplace_back();
  added.first_part = parts_;
  added.first_step = steps_;
  added.steps = steps;
  added.trips = divide_up(steps, fuse);
  added.chunk = chunk;
  if (chunk < grid_.rows) {
    added.skew = grid_.skew;
    added.lead = grid_.lead;
    added.lag = grid_.lag(divide_up(steps, added.trips));
  }
  added.parts = divide_up(added.trips * grid_.rows + added.lag, chunk);
  parts_ += added.parts;
  steps_ += steps;
}

wavefront::front wavefront::front_of(std::size_t part, piece_of_chunk piece) const {
  const sweep& wave = *std::find_if(sweeps_.begin(), sweeps_.end(), [&](const sweep& each) {
    return part < each.first_part + each.parts;
  });
  const auto start_of_piece = [&](std::size_t number) {
    return (part - wave.first_part) * wave.chunk + number * wave.chunk / piece.count;
  };
  const std::size_t begin = start_of_piece(piece.number);
  const std::size_t end = start_of_piece(piece.number + 1);
  return {wave, begin, end, (begin - std::min(begin, wave.lag)) / grid_.rows,
          std::min(wave.trips, divide_up(end, grid_.rows))};
}

/// Adds those of a trip's `wanted` rows that lie `behind` the part's arrivals.
void wavefront::add_rows(const front& at, std::size_t trip, std::size_t behind, row_stretch wanted,
                         std::size_t most, std::vector<row_stretch>& found) const {
  const auto shifted = [behind](std::size_t row) { return row - std::min(row, behind); };
  const std::size_t start = trip * grid_.rows;
  std::size_t row = std::max(shifted(at.begin), start + wanted.row);
  const std::size_t end = std::min(shifted(at.end), start + wanted.row + wanted.count);
  for (; row < end; row += wanted.count) {
    wanted.row = row - start;
    wanted.place = row % ring_;
    wanted.count = std::min({end - row, ring_ - wanted.place, most});
    found.push_back(wanted);
  }
}

void wavefront::list_arrivals(std::size_t part, piece_of_chunk piece,
                              std::vector<row_stretch>& found) const {
  found.clear();
  const front at = front_of(part, piece);
  for (std::size_t trip = at.first_trip; trip < at.end_trip; ++trip) {
    const std::size_t step = at.wave.start_of(trip);
    if (division_.stays && step != 0) continue;
    const std::size_t first = step == 0 ? head_.arrived : 0;
    add_rows(at, trip, 0, {first, grid_.rows - first, 0, step, 0, true}, too_large, found);
  }
}

void wavefront::list_calls(std::size_t part, std::vector<row_stretch>& found) const {
  found.clear();
  const front at = front_of(part);
  for (std::size_t trip = at.first_trip; trip < at.end_trip; ++trip) {
    const std::size_t start = at.wave.start_of(trip);
    const std::size_t arrival = division_.stays ? 0 : start;
    for (std::size_t step = start, end = at.wave.start_of(trip + 1); step < end; ++step) {
      const std::size_t done = step == 0 ? head_.computed : 0;
      add_rows(
          at, trip, at.wave.lead + (step - start) * at.wave.skew,
          {grid_.origin + done, grid_.items - done, 0, step, (step - arrival) % 2, step == arrival},
          division_.call, found);
    }
  }
}

void wavefront::list_departures(std::size_t part, piece_of_chunk piece,
                                std::vector<row_stretch>& found) const {
  found.clear();
  const front at = front_of(part, piece);
  for (std::size_t trip = at.first_trip; trip < at.end_trip; ++trip) {
    const std::size_t step = at.wave.start_of(trip + 1);
    if (division_.stays && step != steps_) continue;
    const std::size_t arrival = division_.stays ? 0 : at.wave.start_of(trip);
    add_rows(at, trip, at.wave.lag, {grid_.origin, grid_.items, 0, step, (step - arrival) % 2},
             too_large, found);
  }
}

std::size_t wavefront::steps_done(std::size_t part) const {
  const sweep& wave = front_of(part).wave;
  const std::size_t ended = part + 1 - wave.first_part;
  if (ended == wave.parts) return wave.first_step + wave.steps;
  const double share = static_cast<double>(ended) / static_cast<double>(wave.parts);
  return wave.first_step + static_cast<std::size_t>(share * static_cast<double>(wave.steps));
}

}  // namespace xferkit::detail
