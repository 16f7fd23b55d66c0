#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace xferkit::bench {

/// One of several things whose samples are taken in turns, so that drift affects them alike.
struct entrant {
  /// Takes one sample or more, in seconds.
  std::function<std::vector<double>()> take_turn;
  bool every_round = false;  ///< Even if it is far behind.
  bool sets_pace = true;     ///< Whether others can be far behind it.

  std::vector<double> samples = {};
  std::string failure = {};  ///< What a turn threw. An entrant that has failed gets no more turns.
};

/// Gives each entrant a turn in each round. One that is far behind the fastest only takes part in
/// the first, the middle and the last round.
void interleave(std::vector<entrant>& entrants, std::size_t rounds);

}  // namespace xferkit::bench
