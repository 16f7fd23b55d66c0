#include "steps/step_choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "job/chunking.hpp"
#include "run/memory_need.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Only the ratios of these matter. Until it has been timed, the kernel is taken to run at the speed
// of the device's memory: a slower one needs fewer steps to hide the link, but loses little by
// more.
constexpr double device_bytes_a_second = 3e12;
constexpr double link_bytes_a_second = 45e9;
constexpr double two_way_share = 0.85;
constexpr double staged_bytes_a_thread_and_second = 7e9;
/// The device is not kept busy while one kernel ends and the next begins. A busy link delays that.
constexpr double seconds_a_call = 8e-6;
constexpr double seconds_a_costly_call = 100e-6;
/// Timing a call takes about this long, at worst.
constexpr double timing_seconds = 25e-6;
constexpr double seconds_a_part = 20e-6;
constexpr double seconds_a_piece = 5e-6;
/// With two slots, no chunk lies ready, so the device feels every delay of the host's threads.
constexpr double two_slot_margin = 1.4;
/// A function may first ask for scratch memory in a late step, as for a residual. That would spill
/// to the host, so this part of the room stays free if it can.
constexpr std::size_t part_for_late_scratch = 128;
/// CUDA queues about a thousand launches. With more, the caller could not keep the link busy.
constexpr std::size_t most_fused_steps = 256;

/// The time of two activities that overlap. It is more than the longer one's where they are close,
/// since neither is steady.
double overlapped(double a, double b) {
  const auto fourth_power = [](double value) { return value * value * value * value; };
  return std::sqrt(std::sqrt(std::sqrt(fourth_power(a * a) + fourth_power(b * b))));
}

class division_search {
 public:
  division_search(const bound_job& job, const step_limits& limits, step_layout& laid)
      : job_(job), limits_(limits), laid_(laid), grid_(laid.grid), steps_(laid.steps) {
    const auto link_seconds = [&](const bound_buffer& buffer, const step_buffer& at) {
      if (buffer.is_on_device()) return 2 * real(buffer.item_bytes) / device_bytes_a_second;
      const double staging = staged_bytes_a_thread_and_second * real(limits.threads);
      return real(buffer.item_bytes) / (at.travels.through_ring
                                            ? std::min(link_bytes_a_second, staging)
                                            : link_bytes_a_second);
    };
    for (std::size_t i = 0; i < job.buffers.size(); ++i) {
      const bound_buffer& buffer = job.buffers[i];
      const double touch = real(buffer.item_bytes) / device_bytes_a_second;
      step_ += buffer.role() == buffer_role::inout ? 2 * touch : touch;
      if (buffer.declared->is_state) arrival_copy_ += 2 * touch;
      if (laid.buffers[i].lives != step_buffer::home::rows) continue;
      if (buffer.is_input()) up_ += link_seconds(buffer, laid.buffers[i]);
      if (buffer.is_written()) down_ += link_seconds(buffer, laid.buffers[i]);
    }
    // Too few steps on a trip cost far more than too many, so a measurement counts only by half.
    const step_costs& costs = limits.costs;
    if (costs.seconds_an_item > 4 * step_) step_ = costs.seconds_an_item / 2;
    call_ = std::max(job.source->costly_calls ? seconds_a_costly_call : 0,
                     (costs.seconds_a_call - timing_seconds) / 2);
  }

  /// Allows only divisions that can use the memory which `laid` has now.
  void keep_memory(std::size_t spare_room) {
    begun_ = laid_;
    spare_room_ = spare_room;
  }

  void run() {
    search();
    leaves_room_ = best_.has_value();
    if (!best_) search();
    if (!begun_) laid_.left_free = left_free();
    if (!best_ && !begun_) refuse();
    if (best_) laid_.division = *best_;
    if (best_) laid_.expected_seconds = best_seconds_;
  }

 private:
  void search() {
    const std::size_t most_items = job_.source->most_items;
    most_call_ = most_items >= grid_.items ? grid_.rows : round_down(most_items, grid_.granule);
    const step_division whole{true, 1, grid_.rows, most_call_, limits_.slots.value_or(2)};
    if (!limits_.why_whole.empty() && most_call_ < grid_.items) {
      throw error(errc::unsupported,
                  "chunk_items allows no chunk as large as the job, but " + limits_.why_whole);
    }
    if (!limits_.why_whole.empty() || limits_.chunk_bytes == 0U) {
      consider(whole);
    } else {
      if (limits_.chunk_bytes) {
        const std::size_t rows = *limits_.chunk_bytes / row_weight(job_, laid_);
        named_chunk_ = std::clamp(round_down(rows, grid_.granule), grid_.granule, grid_.rows);
      }
      const bool all_fits = !limits_.must_travel && fits(whole);
      for (const std::size_t fuse : fuse_choices()) {
        if (!limits_.must_travel)
          try_chunks({true, fuse, 0, 0, limits_.slots.value_or(4)}, all_fits);
        if (all_fits) continue;
        for (const std::size_t slots : {3U, 2U, 1U})
          try_chunks({false, fuse, 0, 0, limits_.slots.value_or(slots)}, false);
      }
    }
  }

  /// Numbers of steps that divide the job's into equal trips.
  [[nodiscard]] std::vector<std::size_t> fuse_choices() const {
    if (limits_.fuse) return {std::min(*limits_.fuse, steps_)};
    std::vector<std::size_t> choices;
    for (std::size_t fuse = std::min(steps_, most_fused_steps); fuse != 0;
         fuse -= divide_up(fuse, 8)) {
      fuse = divide_up(steps_, divide_up(steps_, fuse));
      choices.push_back(fuse);
    }
    return choices;
  }

  bool fits(const step_division& tried) {
    // A ring as long as the grid would let a trip read rows before the last one has written them.
    if (!tried.stays && tried.ring(grid_) >= grid_.rows) return false;
    const std::size_t seen = limits_.scratch.for_calls_of(std::min(tried.call, grid_.items));
    // Scratch memory is taken with room to grow.
    const std::size_t scratch = leaves_room_ ? seen + seen / 4 : limits_.is_users_plan ? 0 : seen;
    if (begun_) return scratch <= spare_room_ && fits_begun_memory(tried);
    laid_.division = tried;
    const std::size_t need = saturating_add(lay_device_memory(job_, laid_), scratch);
    least_need_ = std::min(least_need_, need);
    return need <= limits_.device_room - left_free();
  }

  [[nodiscard]] std::size_t left_free() const {
    return leaves_room_ ? limits_.device_room / part_for_late_scratch : 0;
  }

  [[nodiscard]] bool fits_begun_memory(const step_division& tried) const {
    const step_division& had = begun_->division;
    const bool has_work_space =
        std::any_of(job_.buffers.begin(), job_.buffers.end(), [](const bound_buffer& buffer) {
          return buffer.is_temporary() || buffer.declared->overwritable;
        });
    const bool partials_fit = tried.slots <= had.slots && calls_a_part(tried) <= calls_a_part(had);
    return tried.stays == had.stays && tried.ring(grid_) == had.ring(grid_) &&
           (!has_work_space || tried.call <= had.call) &&
           (begun_->result_set_bytes == 0 || partials_fit);
  }

  void try_chunks(step_division tried, bool whole_calls) {
    if (begun_) tried.least_ring = begun_->division.ring(grid_);
    const auto with_granules = [&](std::size_t granules) {
      tried.chunk = granules * grid_.granule;
      tried.call = whole_calls ? most_call_ : std::min(most_call_, tried.chunk);
      return tried;
    };
    if (named_chunk_) return consider(with_granules(*named_chunk_ / grid_.granule));
    std::size_t most = grid_.rows / grid_.granule;
    if (!fits(with_granules(most))) {
      if (!fits(with_granules(1))) return;
      for (std::size_t fitting = 1; fitting < most;) {
        const std::size_t middle = most - (most - fitting) / 2;
        fits(with_granules(middle)) ? fitting = middle : most = middle - 1;
      }
    }
    // Below this, a part's bytes take less time than its calls.
    const double least_rows = seconds_a_part / std::max({up_, down_, step_, 1e-18});
    do {
      consider(with_granules(most));
      most /= 2;
    } while (most != 0 && real(most * grid_.granule) > least_rows);
  }

  void consider(const step_division& tried) {
    const double expected = seconds(tried);
    if (expected >= best_seconds_ || !fits(tried)) return;
    best_ = tried;
    best_seconds_ = expected;
  }

  [[nodiscard]] double seconds(const step_division& tried) const {
    const double rows = real(grid_.rows);
    const double steps = real(steps_);
    const double whole_step = rows * step_ + rows / real(tried.call) * (seconds_a_call + call_);
    if (tried.stays && tried.chunk >= grid_.rows) return rows * (up_ + down_) + steps * whole_step;

    const double chunks = rows / real(tried.chunk);
    const double calls_a_row = 1 / real(std::min(tried.chunk, tried.call));
    // The link works alone until the first steps can start, and after the last ones have ended.
    const double ends =
        (real(tried.chunk) + std::min(real(grid_.lag(tried.fuse)), rows) / 4) * (up_ + down_);
    const auto trip = [&](double link, double fused) {
      const double compute = fused * (step_ + calls_a_row * call_) + arrival_copy_;
      return rows * (tried.slots == 1 ? link + compute : overlapped(link, compute)) +
             fused * rows * calls_a_row * seconds_a_call +
             chunks * (seconds_a_part + real(tried.pieces() - 1) * seconds_a_piece);
    };
    const double at_once = std::max(up_, down_) / two_way_share;
    // With two slots, a piece can arrive only after another has left.
    const double in_turns = up_ + down_ + real(tried.pieces() - 1) * at_once;
    const double both_ways =
        tried.slots > 2 ? at_once : two_slot_margin * in_turns / real(tried.pieces());
    if (!tried.stays) {
      const double trips = real(divide_up(steps_, tried.fuse));
      // Once in each turn of the ring, a step takes one more call and copies its halo.
      const double turn =
          (grid_.skew == 0 ? 1 : 3) * seconds_a_call + call_ + 2 * real(grid_.skew) * step_;
      return ends + trips * trip(both_ways, steps / trips) +
             steps * rows / real(tried.ring(grid_)) * turn;
    }
    if (steps_ <= tried.fuse) return ends + trip(both_ways, steps);
    const double fused = std::min(real(tried.fuse), steps / 2);
    return ends + trip(up_, fused) + (steps - 2 * fused) * whole_step + trip(down_, fused);
  }

  [[noreturn]] void refuse() const {
    if (least_need_ == too_large)
      throw error(errc::unsupported, "it has too few items to pass through in such chunks");
    const auto is_whole = [](const step_buffer& at) {
      return at.lives == step_buffer::home::whole;
    };
    std::string cause = "its steps need at least " + readable_size(least_need_) +
                        " of device memory, but the device budget has room for " +
                        readable_size(limits_.device_room);
    if (!limits_.why_whole.empty()) {
      cause += "; it must fit as a whole, since " + limits_.why_whole;
    } else if (limits_.fuse || limits_.chunk_bytes || limits_.slots) {
      cause += "; name a smaller fuse, chunk or depth, or none";
    } else if (std::any_of(laid_.buffers.begin(), laid_.buffers.end(), is_whole)) {
      cause += "; only buffers with .split() can pass through in pieces";
    } else {
      cause += "; even its smallest chunks need that much";
    }
    if (!limits_.is_users_plan && limits_.scratch.for_calls_of(1) != 0)
      cause += "; that includes the scratch memory that its function has asked for";
    throw error(errc::out_of_memory, cause);
  }

  const bound_job& job_;
  const step_limits& limits_;
  step_layout& laid_;
  const row_grid& grid_;
  std::size_t steps_;
  std::size_t most_call_ = 0;
  std::optional<std::size_t> named_chunk_;
  std::optional<step_layout> begun_;
  std::size_t spare_room_ = 0;
  bool leaves_room_ = true;  ///< For more scratch memory than has been seen.
  double call_ = 0;          ///< The seconds of a call that the link can work through.

  // Seconds for one row.
  double up_ = 0;
  double down_ = 0;
  double step_ = 0;
  double arrival_copy_ = 0;

  std::optional<step_division> best_;
  double best_seconds_ = std::numeric_limits<double>::infinity();
  std::size_t least_need_ = too_large;
};

}  // namespace

step_costs costs_of(const std::vector<timed_call>& calls) {
  timed_call small = calls.back();
  timed_call large = calls.back();
  for (auto each = calls.begin() + 1; each != calls.end(); ++each) {
    const auto faster = [&](const timed_call& other) {
      return each->items == other.items && each->seconds < other.seconds;
    };
    if (each->items < small.items || faster(small)) small = *each;
    if (each->items > large.items || faster(large)) large = *each;
  }
  // A line through both that neither falls nor starts below 0.
  const double rise = (large.seconds - std::min(small.seconds, large.seconds)) /
                      std::max(real(large.items - small.items), 1.0);
  const double slope = std::min(rise, large.seconds / real(large.items));
  return {large.seconds - slope * real(large.items), slope};
}

step_scratch scratch_of(const bound_job& job, const scratch& source) {
  const chunk_memory line = learned_scratch(job, source);
  const double item_bytes = real(weight_of(job, 0, job.items)) / real(job.items);
  return {real(line.fixed), line.per_byte * std::max(item_bytes, 1.0)};
}

std::size_t row_weight(const bound_job& job, const step_layout& laid) {
  traffic weight;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    if (laid.buffers[i].lives != step_buffer::home::rows) continue;
    if (buffer.is_input()) weight.in += buffer.item_bytes;
    if (buffer.is_written()) weight.out += buffer.item_bytes;
  }
  return std::max({weight.in, weight.out, std::size_t{1}});
}

void choose_division(const bound_job& job, const step_limits& limits, step_layout& laid) {
  division_search(job, limits, laid).run();
}

void choose_division_again(const bound_job& job, const step_limits& limits, std::size_t spare_room,
                           step_layout& laid) {
  division_search search(job, limits, laid);
  search.keep_memory(spare_room);
  search.run();
}

}  // namespace xferkit::detail
