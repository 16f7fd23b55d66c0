#pragma once

// The part of NVML's C interface that xferkit calls. Many toolkits come without nvml.h, so it is
// declared here, and tests/doctor/nvml_header.cpp holds every line against the real header.

namespace xferkit::detail::nvml_api {

struct opaque_device;
using device = opaque_device*;

enum class status : unsigned {
  success = 0,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  insufficient_size = 7,
  driver_not_loaded = 9,
  function_not_found = 13,
  version_mismatch = 18,
};

enum class state : unsigned { disabled = 0, enabled = 1 };
enum class clock : unsigned { sm = 1, memory = 2 };

struct process_info {
  unsigned pid;
  unsigned long long used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

inline constexpr unsigned mig_enabled = 1;
inline constexpr unsigned longest_text = 96;

/// Bits that say why the clocks are below their maximum.
namespace reason {
inline constexpr unsigned long long idle = 0x1;
inline constexpr unsigned long long application_clocks = 0x2;
inline constexpr unsigned long long power_cap = 0x4;
inline constexpr unsigned long long hardware_slowdown = 0x8;
inline constexpr unsigned long long software_thermal = 0x20;
inline constexpr unsigned long long hardware_thermal = 0x40;
inline constexpr unsigned long long power_brake = 0x80;
}  // namespace reason

// ENTRY(member of `functions`, exported name, parameters). Each returns a `status`.
#define XFERKIT_NVML_FUNCTIONS(ENTRY)                                                              \
  ENTRY(init, nvmlInit_v2, ())                                                                     \
  ENTRY(shutdown, nvmlShutdown, ())                                                                \
  ENTRY(driver_version, nvmlSystemGetDriverVersion, (char*, unsigned))                             \
  ENTRY(by_uuid, nvmlDeviceGetHandleByUUID, (const char*, device*))                                \
  ENTRY(by_pci_id, nvmlDeviceGetHandleByPciBusId_v2, (const char*, device*))                       \
  ENTRY(parent_of_mig, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (device, device*))            \
  ENTRY(name, nvmlDeviceGetName, (device, char*, unsigned))                                        \
  ENTRY(uuid, nvmlDeviceGetUUID, (device, char*, unsigned))                                        \
  ENTRY(vbios, nvmlDeviceGetVbiosVersion, (device, char*, unsigned))                               \
  ENTRY(ecc_mode, nvmlDeviceGetEccMode, (device, state*, state*))                                  \
  ENTRY(mig_mode, nvmlDeviceGetMigMode, (device, unsigned*, unsigned*))                            \
  ENTRY(energy, nvmlDeviceGetTotalEnergyConsumption, (device, unsigned long long*))                \
  ENTRY(power, nvmlDeviceGetPowerUsage, (device, unsigned*))                                       \
  ENTRY(limit, nvmlDeviceGetPowerManagementLimit, (device, unsigned*))                             \
  ENTRY(enforced_limit, nvmlDeviceGetEnforcedPowerLimit, (device, unsigned*))                      \
  ENTRY(default_limit, nvmlDeviceGetPowerManagementDefaultLimit, (device, unsigned*))              \
  ENTRY(limit_range, nvmlDeviceGetPowerManagementLimitConstraints, (device, unsigned*, unsigned*)) \
  ENTRY(set_limit, nvmlDeviceSetPowerManagementLimit, (device, unsigned))                          \
  ENTRY(event_reasons, nvmlDeviceGetCurrentClocksEventReasons, (device, unsigned long long*))      \
  ENTRY(throttle_reasons, nvmlDeviceGetCurrentClocksThrottleReasons,                               \
        (device, unsigned long long*))                                                             \
  ENTRY(clock_now, nvmlDeviceGetClockInfo, (device, clock, unsigned*))                             \
  ENTRY(clock_max, nvmlDeviceGetMaxClockInfo, (device, clock, unsigned*))                          \
  ENTRY(link_generation, nvmlDeviceGetCurrPcieLinkGeneration, (device, unsigned*))                 \
  ENTRY(link_width, nvmlDeviceGetCurrPcieLinkWidth, (device, unsigned*))                           \
  ENTRY(max_link_generation, nvmlDeviceGetMaxPcieLinkGeneration, (device, unsigned*))              \
  ENTRY(max_link_width, nvmlDeviceGetMaxPcieLinkWidth, (device, unsigned*))                        \
  ENTRY(card_link_generation, nvmlDeviceGetGpuMaxPcieLinkGeneration, (device, unsigned*))          \
  ENTRY(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3,                                \
        (device, unsigned*, process_info*))

/// Null where the library lacks one.
struct functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define XFERKIT_NVML_MEMBER(member, symbol, parameters) status(*member) parameters = nullptr;
  XFERKIT_NVML_FUNCTIONS(XFERKIT_NVML_MEMBER)
#undef XFERKIT_NVML_MEMBER
};

}  // namespace xferkit::detail::nvml_api
