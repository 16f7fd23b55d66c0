#include "support/stand_in_model.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string_view>

namespace xferkit::test {

double load_model::watts(double cap_watts) const {
  return std::min(cap_watts, demand_watts);
}

double load_model::rate(double cap_watts) const {
  if (cap_watts >= demand_watts) return full_rate;
  const double share = std::max(0.0, cap_watts - static_watts) / (demand_watts - static_watts);
  return full_rate * std::pow(share, 1 / exponent);
}

void stand_in_card::advance_to(double now) {
  const double cap_watts = limit_milliwatts / 1000.0;
  while (seconds < now) {
    const double step_end = static_cast<double>(steps + 1) * step_seconds;
    const double until = std::clamp(step_end, seconds, now);
    joules += (until - seconds) * load.watts(cap_watts) * power_factor;
    launches += (until - seconds) * load.rate(cap_watts) * rate_factor;
    seconds = until;
    if (until >= step_end) {
      shown_joules = joules;
      std::mt19937_64 random(std::hash<std::string_view>()(uuid.data()) + ++steps);
      std::normal_distribution<double> normal;
      power_factor = 1 + noise * normal(random);
      rate_factor = 1 + noise * normal(random);
    }
  }
}

}  // namespace xferkit::test
