#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/nvml.hpp"
#include "power/injection.hpp"
#include "power/summary.hpp"

namespace xferkit::power {

struct metered_gpu {
  detail::nvml_gpu card;
  std::string uuid;
  std::optional<std::uint64_t> first_millijoules;
};

/// Reads the energy of every GPU that a program might use, since only its launches show which.
class energy_meter {
 public:
  /// `device` names the one GPU to read; if empty, all that CUDA sees. Throws `errc::no_device` if
  /// a named one does not exist.
  explicit energy_meter(const std::string& device);

  [[nodiscard]] const std::vector<metered_gpu>& gpus() const { return gpus_; }
  /// Why there are no GPUs.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

  void begin();
  /// Adds the GPUs that ran kernels, or else the first, and notes on their figures.
  void finish(const injection& counts, run_summary& summary) const;

 private:
  std::vector<metered_gpu> gpus_;
  std::string obstacle_;
};

}  // namespace xferkit::power
