// A library that answers like NVML from a model, and never touches a driver.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "platform/nvml_api.hpp"
#include "support/stand_in_state.hpp"

namespace {

namespace api = xferkit::detail::nvml_api;
using api::device;
using api::status;
using xferkit::test::stand_in_card;
using xferkit::test::stand_in_state;

constexpr auto status_not_found = static_cast<status>(6);

std::atomic<stand_in_state*> current_state{nullptr};

device handle_of(std::size_t index) {
  return reinterpret_cast<device>(index + 1);
}

template <class Use>
status use_card(device handle, Use use) {
  const std::size_t index = reinterpret_cast<std::uintptr_t>(handle) - 1;
  if (index >= stand_in_state::card_count) return status::invalid_argument;
  status result = status::success;
  current_state.load()->with_card(index, [&](stand_in_card& card) { result = use(card); });
  return result;
}

template <class Value>
status read_field(device handle, Value stand_in_card::*field, Value* answer) {
  return use_card(handle, [&](const stand_in_card& card) {
    *answer = card.*field;
    return status::success;
  });
}

template <class Value>
status give_value(Value* answer, Value value) {
  *answer = value;
  return status::success;
}

status give_text(char* answer, unsigned room, const char* text) {
  if (std::strlen(text) >= room) return status::insufficient_size;
  std::memcpy(answer, text, std::strlen(text) + 1);
  return status::success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVML's.
extern "C" {

const char* xferkit_stand_in_identity() {
  return xferkit::test::stand_in_identity;
}

status nvmlInit_v2() {
  stand_in_state* state = stand_in_state::from_environment();
  if (state == nullptr) return status::driver_not_loaded;
  current_state = state;
  return status::success;
}

status nvmlShutdown() {
  return status::success;
}

status nvmlSystemGetDriverVersion(char* text, unsigned room) {
  return give_text(text, room, "0.0");
}

status nvmlDeviceGetHandleByUUID(const char* uuid, device* handle) {
  for (std::size_t index = 0; index < stand_in_state::card_count; ++index) {
    if (std::strcmp(current_state.load()->card(index).uuid.data(), uuid) == 0) {
      return give_value(handle, handle_of(index));
    }
  }
  return status_not_found;
}

status nvmlDeviceGetName(device /*handle*/, char* text, unsigned room) {
  return give_text(text, room, "Stand-in GPU");
}

status nvmlDeviceGetUUID(device handle, char* text, unsigned room) {
  return use_card(
      handle, [&](const stand_in_card& card) { return give_text(text, room, card.uuid.data()); });
}

status nvmlDeviceGetTotalEnergyConsumption(device handle, unsigned long long* millijoules) {
  return use_card(handle, [&](const stand_in_card& card) {
    if (!card.has_energy_counter) return status::not_supported;
    constexpr unsigned long long since_boot = 7'000'000'000;
    return give_value(millijoules,
                      since_boot + static_cast<unsigned long long>(card.shown_joules * 1000));
  });
}

status nvmlDeviceGetPowerUsage(device handle, unsigned* milliwatts) {
  return use_card(handle, [&](const stand_in_card& card) {
    const double watts = card.load.watts(card.limit_milliwatts / 1000.0);
    return give_value(milliwatts, static_cast<unsigned>(watts * 1000));
  });
}

status nvmlDeviceGetPowerManagementLimit(device handle, unsigned* milliwatts) {
  return read_field(handle, &stand_in_card::limit_milliwatts, milliwatts);
}

status nvmlDeviceGetEnforcedPowerLimit(device handle, unsigned* milliwatts) {
  return read_field(handle, &stand_in_card::limit_milliwatts, milliwatts);
}

status nvmlDeviceGetPowerManagementDefaultLimit(device handle, unsigned* milliwatts) {
  return read_field(handle, &stand_in_card::max_milliwatts, milliwatts);
}

status nvmlDeviceGetPowerManagementLimitConstraints(device handle, unsigned* low, unsigned* high) {
  return use_card(handle, [&](const stand_in_card& card) {
    *low = card.min_milliwatts;
    return give_value(high, card.max_milliwatts);
  });
}

status nvmlDeviceSetPowerManagementLimit(device handle, unsigned milliwatts) {
  return use_card(handle, [&](stand_in_card& card) {
    ++card.set_calls;
    card.lowest_set_milliwatts = std::min(card.lowest_set_milliwatts, milliwatts);
    card.highest_set_milliwatts = std::max(card.highest_set_milliwatts, milliwatts);
    if (!card.permits_changes) return status::no_permission;
    if (milliwatts < card.min_milliwatts || milliwatts > card.max_milliwatts) {
      return status::invalid_argument;
    }
    return give_value(&card.limit_milliwatts, milliwatts);
  });
}

status nvmlDeviceGetCurrentClocksEventReasons(device handle, unsigned long long* reasons) {
  return use_card(handle, [&](const stand_in_card& card) {
    const bool capped = card.limit_milliwatts / 1000.0 < card.load.demand_watts;
    return give_value(reasons, card.reasons | (capped ? api::reason::power_cap : 0));
  });
}

status nvmlDeviceGetCurrPcieLinkGeneration(device handle, unsigned* generation) {
  return read_field(handle, &stand_in_card::link_generation, generation);
}

status nvmlDeviceGetCurrPcieLinkWidth(device handle, unsigned* width) {
  return read_field(handle, &stand_in_card::link_width, width);
}

status nvmlDeviceGetMaxPcieLinkGeneration(device /*handle*/, unsigned* generation) {
  return give_value(generation, stand_in_card().link_generation);
}

status nvmlDeviceGetMaxPcieLinkWidth(device /*handle*/, unsigned* width) {
  return give_value(width, stand_in_card().link_width);
}

status nvmlDeviceGetComputeRunningProcesses_v3(device handle, unsigned* count,
                                               api::process_info* /*records*/) {
  return read_field(handle, &stand_in_card::processes, count);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
