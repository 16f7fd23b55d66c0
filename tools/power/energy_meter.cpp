#include "power/energy_meter.hpp"

#include <xferkit/error.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "power/gpu_choice.hpp"
#include "util/text.hpp"

namespace xferkit::power {
namespace {

// The counter may be a step, or 0.1 s, behind at either end of a run.
constexpr double least_resolved_seconds = 0.3;
constexpr double least_precise_seconds = 2;

gpu_usage usage_of(const metered_gpu& gpu, std::uint64_t launches, run_summary& summary) {
  gpu_usage usage{gpu.card.name().value_or("unavailable"), gpu.uuid, std::nullopt, launches};
  const std::optional<std::uint64_t> last = gpu.card.energy_millijoules();
  if (!gpu.first_millijoules || !last) {
    summary.notes.push_back(gpu.uuid + " has no energy counter that can be read");
  } else if (summary.seconds < least_resolved_seconds || *last <= *gpu.first_millijoules) {
    summary.notes.push_back("the run was too short for the energy counter of " + gpu.uuid);
  } else {
    usage.joules = static_cast<double>(*last - *gpu.first_millijoules) / 1000;
  }
  return usage;
}

}  // namespace

energy_meter::energy_meter(const std::string& device) {
  const std::vector<detail::gpu_address> addresses =
      device.empty() ? detail::visible_gpus() : std::vector{detail::resolve_gpu(device)};
  const detail::nvml library;
  for (const detail::gpu_address& address : addresses) {
    const std::optional<detail::nvml_gpu> card = library.find(address.uuid, address.pci_id);
    if (!card) continue;
    const std::string uuid = card->uuid().value_or(address.uuid);
    const auto same = [&uuid](const metered_gpu& known) { return known.uuid == uuid; };
    if (std::none_of(gpus_.begin(), gpus_.end(), same)) gpus_.push_back({*card, uuid, {}});
  }

  if (!gpus_.empty()) return;
  if (addresses.empty()) {
    obstacle_ = "CUDA sees no GPU";
  } else if (!library.available()) {
    obstacle_ = "NVML is unavailable: " + library.problem();
  } else {
    obstacle_ = "NVML knows no GPU " + detail::quote(addresses.front().uuid);
  }
  // CUDA has vouched for a number, but only NVML can for a UUID.
  if (!device.empty() && addresses.front().uuid == device) throw error(errc::no_device, obstacle_);
}

void energy_meter::begin() {
  for (metered_gpu& gpu : gpus_) gpu.first_millijoules = gpu.card.energy_millijoules();
}

void energy_meter::finish(const injection& counts, run_summary& summary) const {
  if (gpus_.empty()) {
    summary.notes.push_back("energy was not measured: " + obstacle_);
    return;
  }
  std::uint64_t metered = 0;
  for (const metered_gpu& gpu : gpus_) {
    const std::uint64_t launches = counts.launches_on(gpu.uuid);
    if (launches > 0) summary.gpus.push_back(usage_of(gpu, launches, summary));
    metered += launches;
  }
  if (summary.gpus.empty()) summary.gpus.push_back(usage_of(gpus_.front(), 0, summary));

  if (const std::uint64_t all = summary.launches.value_or(0); all > metered) {
    summary.notes.push_back(
        fmt::format("{} launches went to other GPUs, whose energy is not included", all - metered));
  }
  if (summary.joules() && summary.seconds < least_precise_seconds) {
    summary.notes.emplace_back(
        "the energy counter moves about 10 times a second, so a run this "
        "short gives a rough figure");
  }
}

}  // namespace xferkit::power
