// Holds xferkit's own declarations of NVML against nvml.h. A mismatch does not compile.

#include <catch2/catch_test_macros.hpp>

#if __has_include(<nvml.h>)

#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "platform/nvml_api.hpp"

namespace {

namespace api = xferkit::detail::nvml_api;

/// nvml.h's name for one of our types.
template <class Ours>
struct real_type {
  using type = Ours;
};
template <class Ours>
using real = typename real_type<Ours>::type;

// clang-format off
template <> struct real_type<api::status> { using type = nvmlReturn_t; };
template <> struct real_type<api::state> { using type = nvmlEnableState_t; };
template <> struct real_type<api::clock> { using type = nvmlClockType_t; };
template <> struct real_type<api::process_info> { using type = nvmlProcessInfo_t; };
template <> struct real_type<api::opaque_device> { using type = nvmlDevice_st; };
template <class Ours> struct real_type<Ours*> { using type = real<Ours>*; };
template <class Result, class... Parameters>
struct real_type<Result(Parameters...)> { using type = real<Result>(real<Parameters>...); };
// clang-format on

template <class Ours, class Theirs>
constexpr bool same_value(Ours ours, Theirs theirs) {
  return std::is_same_v<real<Ours>, Theirs> && sizeof ours == sizeof theirs &&
         static_cast<long long>(ours) == static_cast<long long>(theirs);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
TEST_CASE("Each NVML function is declared as in nvml.h") {
#define CHECK_SIGNATURE(member, symbol, parameters) \
  STATIC_REQUIRE(std::is_same_v<real<decltype(api::functions::member)>, decltype(&(symbol))>);
  XFERKIT_NVML_FUNCTIONS(CHECK_SIGNATURE)
#undef CHECK_SIGNATURE
}
#pragma GCC diagnostic pop

TEST_CASE("NVML's constants and layouts are as in nvml.h") {
  STATIC_REQUIRE(same_value(api::status::success, NVML_SUCCESS));
  STATIC_REQUIRE(same_value(api::status::invalid_argument, NVML_ERROR_INVALID_ARGUMENT));
  STATIC_REQUIRE(same_value(api::status::not_supported, NVML_ERROR_NOT_SUPPORTED));
  STATIC_REQUIRE(same_value(api::status::no_permission, NVML_ERROR_NO_PERMISSION));
  STATIC_REQUIRE(same_value(api::status::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE));
  STATIC_REQUIRE(same_value(api::status::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED));
  STATIC_REQUIRE(same_value(api::status::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND));
  STATIC_REQUIRE(same_value(api::status::version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH));
  STATIC_REQUIRE(same_value(api::state::disabled, NVML_FEATURE_DISABLED));
  STATIC_REQUIRE(same_value(api::state::enabled, NVML_FEATURE_ENABLED));
  STATIC_REQUIRE(same_value(api::clock::sm, NVML_CLOCK_SM));
  STATIC_REQUIRE(same_value(api::clock::memory, NVML_CLOCK_MEM));
  STATIC_REQUIRE(api::mig_enabled == NVML_DEVICE_MIG_ENABLE);

  STATIC_REQUIRE(api::longest_text >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
  STATIC_REQUIRE(api::longest_text >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
  STATIC_REQUIRE(api::longest_text >= NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE);
  STATIC_REQUIRE(api::longest_text >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);

  STATIC_REQUIRE(api::reason::idle == nvmlClocksEventReasonGpuIdle);
  STATIC_REQUIRE(api::reason::application_clocks == nvmlClocksEventReasonApplicationsClocksSetting);
  STATIC_REQUIRE(api::reason::power_cap == nvmlClocksEventReasonSwPowerCap);
  STATIC_REQUIRE(api::reason::hardware_slowdown == nvmlClocksThrottleReasonHwSlowdown);
  STATIC_REQUIRE(api::reason::software_thermal == nvmlClocksEventReasonSwThermalSlowdown);
  STATIC_REQUIRE(api::reason::hardware_thermal == nvmlClocksThrottleReasonHwThermalSlowdown);
  STATIC_REQUIRE(api::reason::power_brake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

  using ours = api::process_info;
  using theirs = nvmlProcessInfo_t;
  // One header of CUDA 12.2 has a longer record, for which the caller leaves room.
  STATIC_REQUIRE((sizeof(ours) <= sizeof(theirs) && sizeof(theirs) <= 2 * sizeof(ours)));
  STATIC_REQUIRE(offsetof(ours, pid) == offsetof(theirs, pid));
  STATIC_REQUIRE(offsetof(ours, used_bytes) == offsetof(theirs, usedGpuMemory));
  STATIC_REQUIRE(offsetof(ours, gpu_instance) == offsetof(theirs, gpuInstanceId));
  STATIC_REQUIRE(offsetof(ours, compute_instance) == offsetof(theirs, computeInstanceId));
}

}  // namespace

#else

TEST_CASE("NVML's declarations are as in nvml.h") {
  SKIP("nvml.h was not found; scripts/install-deps installs it");
}

#endif
