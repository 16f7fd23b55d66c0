#pragma once

#include <xferkit/power.hpp>

#include <memory>
#include <optional>

namespace xferkit::detail {

struct watt_range {
  double low = 0;
  double high = 0;
};

/// What a trial showed. Lower caps are slower, so any cap that is too slow loses to a higher one.
struct cap_score {
  double watts = 0;
  double cost = 0;
  bool too_slow = false;

  [[nodiscard]] bool beats(const cap_score& other) const {
    if (too_slow || other.too_slow)
      return too_slow == other.too_slow ? watts > other.watts : other.too_slow;
    return cost < other.cost;
  }
};

/// Proposes caps within a range, one trial at a time.
class cap_proposer {
 public:
  virtual ~cap_proposer() = default;

  [[nodiscard]] virtual double first() = 0;
  /// Given the last proposal's score: the next cap, or nothing when the search is over.
  [[nodiscard]] virtual std::optional<double> next(const cap_score& last) = 0;
};

[[nodiscard]] std::unique_ptr<cap_proposer> make_cap_proposer(cap_search kind, watt_range range);

}  // namespace xferkit::detail
