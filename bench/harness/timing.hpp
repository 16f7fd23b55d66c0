#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace xferkit::harness {

using action = std::function<void()>;
/// One contestant's turn. It gives the seconds that count.
using turn = std::function<double()>;

/// What a run this long inherits from the one before it is too small to matter.
inline constexpr double long_run_seconds = 20e-3;

[[nodiscard]] double seconds_of(const action& run);

/// Times `run` `least` times, and up to `most` times while another fits in `seconds`. `prepare`
/// runs untimed before each.
std::vector<double> sample(const action& run, std::size_t least, std::size_t most, double seconds,
                           const action& prepare = nullptr);

/// Repeats `run` for longer than idle workers spin, so that what follows inherits nothing from
/// another contestant. Gives the first run's time.
double warm_up(const action& run);

/// Sleeps until idle workers do.
void let_workers_sleep();

/// Times `run` as one call among many.
[[nodiscard]] turn warm(action run);

/// Times one call, after a pause in which the workers fall asleep.
[[nodiscard]] turn after_pause(action run);

/// One of several things that are sampled in turns, so that drift hits them alike.
struct entrant {
  /// Takes one sample or more, in seconds.
  std::function<std::vector<double>()> take_turn;
  bool every_round = true;  ///< Otherwise only first, midway and last, if it is far behind.
  bool sets_pace = true;    ///< Whether others can be far behind it.

  std::vector<double> samples = {};
  std::string failure = {};  ///< What a turn threw. An entrant that has failed gets no more turns.
};

/// Goes on for `least_rounds`, and until `seconds` have passed. Another entrant opens each round.
void take_turns(std::vector<entrant>& entrants, std::size_t least_rounds, double seconds = 0);

/// The same for contestants that take one sample a turn. Gives each one's median, or throws if one
/// has failed.
[[nodiscard]] std::vector<double> interleave(const std::vector<turn>& contestants,
                                             std::size_t least_rounds, double seconds);

}  // namespace xferkit::harness
