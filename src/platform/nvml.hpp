#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "platform/nvml_api.hpp"

namespace xferkit::detail {

class nvml_library;

struct power_range {
  unsigned min_milliwatts = 0;
  unsigned max_milliwatts = 0;
};

/// Why a GPU's clocks are below their maximum.
struct clock_reasons {
  unsigned long long bits = 0;  ///< Of `nvml_api::reason`.

  [[nodiscard]] bool power_cap() const { return (bits & nvml_api::reason::power_cap) != 0; }
  [[nodiscard]] bool thermal() const {
    return (bits & (nvml_api::reason::software_thermal | nvml_api::reason::hardware_thermal)) != 0;
  }
  /// The board protects itself, from heat or from a weak power supply.
  [[nodiscard]] bool hardware() const {
    return (bits & (nvml_api::reason::hardware_slowdown | nvml_api::reason::power_brake)) != 0;
  }
  /// Being idle, or held at clocks that someone chose, is not throttling.
  [[nodiscard]] bool throttled() const { return power_cap() || thermal() || hardware(); }
};

enum class limit_change {
  done,
  read_only,  ///< XFERKIT_READ_ONLY forbids it, and NVML was not called.
  no_permission,
  out_of_range,
  unsupported,
  failed,
};

/// Whether XFERKIT_READ_ONLY is anything but unset, empty or `0`.
[[nodiscard]] bool settings_are_read_only();

/// A whole card, even when it was found through one of its MIG instances. It keeps the library
/// loaded, and any thread may use it. A read gives nothing if NVML has no answer.
class nvml_gpu {
 public:
  [[nodiscard]] std::optional<std::string> name() const;
  [[nodiscard]] std::optional<std::string> uuid() const;  ///< With `GPU-` in front.
  [[nodiscard]] std::optional<std::string> vbios() const;
  [[nodiscard]] std::optional<bool> ecc_enabled() const;
  [[nodiscard]] std::optional<bool> mig_enabled() const;

  /// Since the driver was loaded. It advances in steps, some tens of milliseconds apart.
  [[nodiscard]] std::optional<std::uint64_t> energy_millijoules() const;
  /// What was last set, and so what to restore.
  [[nodiscard]] std::optional<unsigned> limit_milliwatts() const;
  /// The lowest of all limits, including those set from outside the operating system.
  [[nodiscard]] std::optional<unsigned> enforced_limit_milliwatts() const;
  [[nodiscard]] std::optional<unsigned> default_limit_milliwatts() const;
  [[nodiscard]] std::optional<power_range> limit_range() const;

  /// The only call in xferkit that changes a GPU's settings.
  [[nodiscard]] limit_change set_power_limit(unsigned milliwatts) const;

  [[nodiscard]] std::optional<clock_reasons> reasons() const;
  [[nodiscard]] std::optional<unsigned> clock_megahertz(nvml_api::clock which) const;
  [[nodiscard]] std::optional<unsigned> max_clock_megahertz(nvml_api::clock which) const;

  /// An idle link slows down to save power, so read these two during a transfer.
  [[nodiscard]] std::optional<unsigned> link_generation() const;
  [[nodiscard]] std::optional<unsigned> link_width() const;
  /// The most that the card and its slot can do together.
  [[nodiscard]] std::optional<unsigned> max_link_generation() const;
  [[nodiscard]] std::optional<unsigned> max_link_width() const;
  /// The most that the card could do in another slot.
  [[nodiscard]] std::optional<unsigned> card_link_generation() const;

  /// Processes with a CUDA context on the card, this one included.
  [[nodiscard]] std::optional<unsigned> compute_processes() const;

 private:
  friend class nvml;
  nvml_gpu(std::shared_ptr<const nvml_library> library, nvml_api::device device);

  [[nodiscard]] const nvml_api::functions& api() const;

  std::shared_ptr<const nvml_library> library_;
  nvml_api::device device_;
};

/// NVIDIA's management library, loaded at run time. Failing to load it is no error: there are then
/// no GPUs to find. Starting it can take tens of milliseconds, so keep the object or its GPUs.
class nvml {
 public:
  /// Loads the file that XFERKIT_NVML_LIBRARY names, and no other; without it, the driver's.
  nvml();
  explicit nvml(const std::string& path);

  [[nodiscard]] bool available() const { return problem().empty(); }
  /// Why it is not available.
  [[nodiscard]] const std::string& problem() const;
  /// An exported symbol of the loaded file, or null.
  [[nodiscard]] void* symbol(const char* name) const;

  [[nodiscard]] std::optional<std::string> driver_version() const;

  /// Finds a card by UUID (bare, or after `GPU-` or `MIG-`), else by PCI id; either may be empty.
  /// There is no search by index, because CUDA and NVML number GPUs differently.
  [[nodiscard]] std::optional<nvml_gpu> find(const std::string& uuid,
                                             const std::string& pci_id = "") const;

 private:
  std::shared_ptr<const nvml_library> library_;
};

}  // namespace xferkit::detail
