#include "context/environment.hpp"

#include <xferkit/context.hpp>
#include <xferkit/results.hpp>
#include <xferkit/version.hpp>

#include <algorithm>

#include "context/context_state.hpp"
#include "platform/host_limits.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// An idle link rests at a lower generation, and needs a moment of traffic to come up.
link_state link_under_load(context_state& state, const nvml_gpu& card) {
  constexpr double longest_wait_seconds = 0.25;
  const link_state most{card.max_link_generation(), card.max_link_width()};
  link_state seen;
  try {
    const context_lock mine(&state);
    load_link(mine->machine, longest_wait_seconds, [&] {
      seen.observe(card);
      return seen.generation < most.generation || seen.width < most.width;
    });
  } catch (const error&) {
    return {};
  }
  return seen;
}

fingerprint describe_cuda_device(const device_description& device, link_state loaded) {
  const nvml library;
  fingerprint facts = describe_card(library.find(device.uuid, device.pci_id), loaded);
  const auto capability = compute_capability(device.ordinal);
  auto driver = library.driver_version();
  if (!driver) driver = read_line("/sys/module/nvidia/version");

  facts["gpu"] = device.name;
  facts["gpu_uuid"] = device.uuid;
  facts["driver"] = driver.value_or(unavailable);
  facts["compute_capability"] =
      capability ? std::to_string(*capability / 10) + "." + std::to_string(*capability % 10)
                 : unavailable;
  return facts;
}

fingerprint describe_absent_gpu() {
  fingerprint facts = describe_card(std::nullopt, {});
  facts["gpu"] = "none";
  for (const char* key : {"gpu_uuid", "driver", "compute_capability"}) facts[key] = unavailable;
  return facts;
}

}  // namespace

void load_link(engine& machine, double seconds, const std::function<bool()>& observe) {
  constexpr int copies_in_flight = 16;
  memory_budget& memory = machine.memory;
  const std::size_t room =
      std::min(memory.room(memory_kind::pinned), memory.room(memory_kind::device));
  const std::size_t bytes = std::clamp(room / 2, 64 * kib, 8 * mib);
  const allocation pinned = memory.take(memory_kind::pinned, 2 * bytes);
  const allocation device = memory.take(memory_kind::device, 2 * bytes);

  device_queues& queues = *machine.device.queues;
  const drain_on_failure guard(queues);
  queues.fill(queue::download, device.get() + bytes, std::byte{0}, bytes);
  const stopwatch clock;
  for (bool again = true; again;) {
    for (int i = 0; i < copies_in_flight; ++i) {
      queues.copy(queue::upload, device.get(), pinned.get(), bytes);
      queues.copy(queue::download, pinned.get() + bytes, device.get() + bytes, bytes);
    }
    again = observe() && clock.seconds() < seconds;
    queues.synchronize(queue::upload);
    queues.synchronize(queue::download);
  }
}

fingerprint describe_machine(const device_description& device, std::size_t threads,
                             link_state loaded) {
  fingerprint facts =
      device.is_host() ? describe_absent_gpu() : describe_cuda_device(device, loaded);
  facts.merge(describe_host());
  facts["backend"] = device.backend_name();
  facts["cuda_runtime"] =
      device.is_host() ? unavailable : cuda_version_text(cuda_runtime_version());
  facts["numa"] = describe_numa(device.pci_id, process_cpus());
  facts["threads"] = std::to_string(threads);
  facts["xferkit"] = XFERKIT_VERSION_STRING;
  return facts;
}

}  // namespace xferkit::detail

namespace xferkit {

std::map<std::string, std::string> describe_environment(const context& where) {
  detail::context_state& state = detail::access::state_of(where);
  const detail::device_description& device = state.machine.device.description;
  const auto card =
      device.is_host() ? std::nullopt : detail::nvml().find(device.uuid, device.pci_id);
  return detail::describe_machine(
      device, where.device().threads,
      card ? detail::link_under_load(state, *card) : detail::link_state{});
}

}  // namespace xferkit
