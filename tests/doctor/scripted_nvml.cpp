// An old and sparse NVML with two made-up cards. The second has a MIG instance.

#include <cstdio>
#include <string_view>

#include "platform/nvml_api.hpp"

using namespace xferkit::detail::nvml_api;

struct xferkit::detail::nvml_api::opaque_device {
  const char* uuid;
  const char* pci_id;
  unsigned milliwatts;
};

namespace {

opaque_device scripted_devices[] = {{"GPU-aaaa", "0000:3b:00.0", 300'000},
                                    {"GPU-bbbb", "0000:5e:00.0", 249'600},
                                    {"MIG-cccc", "", 0}};

status look_up(const char* opaque_device::*key, std::string_view wanted, device* found) {
  for (opaque_device& each : scripted_devices) {
    if (each.*key != wanted) continue;
    *found = &each;
    return status::success;
  }
  return status::invalid_argument;
}

template <class Value>
status answer(Value* place, Value value) {
  *place = value;
  return status::success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int xferkit_scripted_writes = 0;

status nvmlInit_v2() {
  return status::success;
}

status nvmlDeviceGetHandleByUUID(const char* uuid, device* found) {
  return look_up(&opaque_device::uuid, uuid, found);
}

status nvmlDeviceGetHandleByPciBusId_v2(const char* pci_id, device* found) {
  return look_up(&opaque_device::pci_id, pci_id, found);
}

status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device /*instance*/, device* parent) {
  return answer(parent, &scripted_devices[1]);
}

status nvmlDeviceGetUUID(device card, char* text, unsigned room) {
  std::snprintf(text, room, "%s", card->uuid);
  return status::success;
}

status nvmlDeviceGetEccMode(device /*card*/, state* now, state* pending) {
  *pending = state::disabled;
  return answer(now, state::enabled);
}

status nvmlDeviceGetMigMode(device /*card*/, unsigned* /*now*/, unsigned* /*pending*/) {
  return status::not_supported;
}

status nvmlDeviceGetEnforcedPowerLimit(device card, unsigned* milliwatts) {
  return answer(milliwatts, card->milliwatts);
}

status nvmlDeviceGetCurrentClocksThrottleReasons(device /*card*/, unsigned long long* bits) {
  return answer(bits, reason::idle | reason::hardware_thermal);
}

status nvmlDeviceSetPowerManagementLimit(device card, unsigned /*milliwatts*/) {
  ++xferkit_scripted_writes;
  return card == &scripted_devices[0] ? status::success : status::no_permission;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
