#pragma once

#include <array>
#include <cstdint>

namespace xferkit::test {

/// How a program responds to a power cap. Above `static_watts`, power grows with the speed to the
/// power of `exponent`.
struct load_model {
  double demand_watts = 500;  ///< Drawn without a cap.
  double static_watts = 100;
  double exponent = 4;
  double full_rate = 5000;  ///< Launches a second without a cap.

  [[nodiscard]] double watts(double cap_watts) const;
  [[nodiscard]] double rate(double cap_watts) const;
};

/// One card of the stand-in NVML library. It is plain data, because processes share it.
struct stand_in_card {
  std::array<char, 48> uuid{};
  load_model load;
  double noise = 0.005;       ///< Of each step's power and speed, as a standard deviation.
  double step_seconds = 0.1;  ///< How often the energy counter moves.
  unsigned min_milliwatts = 110'000;
  unsigned max_milliwatts = 600'000;
  unsigned limit_milliwatts = 520'000;
  unsigned long long reasons = 0;  ///< Of `nvml_api::reason`; a biting cap adds `power_cap`.
  unsigned link_generation = 5;
  unsigned link_width = 16;
  unsigned processes = 1;
  bool has_energy_counter = true;
  bool permits_changes = true;

  // What has happened so far.
  unsigned set_calls = 0;  ///< Refused ones too.
  unsigned lowest_set_milliwatts = ~0U;
  unsigned highest_set_milliwatts = 0;
  double launches = 0;
  double joules = 0;
  double shown_joules = 0;  ///< `joules` at the last step.
  double seconds = 0;
  std::uint64_t steps = 0;
  double power_factor = 1;  ///< The noise of the current step.
  double rate_factor = 1;

  /// Runs the model up to a time since the card was made.
  void advance_to(double now);
};

}  // namespace xferkit::test
