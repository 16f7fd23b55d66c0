#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace xferkit::detail {

/// Joules since some moment in the past, if the read worked.
using energy_counter = std::function<std::optional<double>()>;

/// What the tuner reads from the hardware. What the machine lacks is empty.
struct sensors {
  energy_counter gpu_joules;  ///< The whole card's. It moves in steps.
  energy_counter cpu_joules;  ///< All CPU packages'.
  /// Whether heat or a weak supply slows the GPU. Running at its power limit is normal, and is not
  /// that.
  std::function<bool()> throttled;
  std::vector<int> cpus = {};  ///< For a thread that reads them; empty for any.
};

[[nodiscard]] sensors open_sensors(const std::string& uuid, const std::string& pci_id);

/// Reads RAPL from sysfs under `root`. Read it every few seconds at least, as its counters wrap.
[[nodiscard]] energy_counter open_cpu_energy(const std::string& root = "");

}  // namespace xferkit::detail
