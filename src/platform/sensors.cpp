#include "platform/sensors.hpp"

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "platform/host_limits.hpp"
#include "platform/nvml.hpp"

namespace xferkit::detail {
namespace {

std::optional<std::uint64_t> read_microjoules(const std::string& path) {
  const auto line = read_line(path);
  if (!line) return std::nullopt;
  return std::strtoull(line->c_str(), nullptr, 10);
}

struct cpu_package {
  std::string counter;
  std::uint64_t range = 0;
  std::uint64_t last = 0;
};

}  // namespace

energy_counter open_cpu_energy(const std::string& root) {
  std::vector<cpu_package> packages;
  for (int zone = 0;; ++zone) {
    const std::string folder = root + "/sys/class/powercap/intel-rapl:" + std::to_string(zone);
    const auto name = read_line(folder + "/name");
    if (!name) break;
    if (name->rfind("package", 0) != 0) continue;
    const auto now = read_microjoules(folder + "/energy_uj");
    const auto range = read_microjoules(folder + "/max_energy_range_uj");
    if (!now || !range) return nullptr;
    packages.push_back({folder + "/energy_uj", *range, *now});
  }
  if (packages.empty()) return nullptr;
  return [packages, total = std::uint64_t{0}]() mutable -> std::optional<double> {
    for (cpu_package& package : packages) {
      const auto now = read_microjoules(package.counter);
      if (!now) return std::nullopt;
      total += *now - package.last + (*now < package.last ? package.range : 0);
      package.last = *now;
    }
    return static_cast<double>(total) * 1e-6;
  };
}

sensors open_sensors(const std::string& uuid, const std::string& pci_id) {
  sensors opened;
  const auto gpu = uuid.empty() ? std::nullopt : nvml().find(uuid, pci_id);
  if (!gpu) return opened;
  opened.throttled = [card = *gpu] {
    const auto reasons = card.reasons();
    return reasons && (reasons->thermal() || reasons->hardware());
  };
  if (!gpu->energy_millijoules()) return opened;
  opened.gpu_joules = [card = *gpu]() -> std::optional<double> {
    const auto millijoules = card.energy_millijoules();
    if (!millijoules) return std::nullopt;
    return static_cast<double>(*millijoules) * 1e-3;
  };
  opened.cpu_joules = open_cpu_energy();
  return opened;
}

}  // namespace xferkit::detail
