#include "bench/cases.hpp"

#include <algorithm>

#include "util/units.hpp"

namespace xferkit::microbench {

double workbench::sample(const std::function<double()>& take) const {
  return harness::interleave({take}, 3, sampling_seconds_).front();
}

const gpu_rig& workbench::rig() {
  return rig_ ? *rig_ : rig_.emplace();
}

std::string to_string(direction way) {
  if (way == direction::duplex) return "duplex";
  return way == direction::up ? "up" : "down";
}

std::vector<std::size_t> sizes_up_to(std::size_t largest, std::size_t factor) {
  std::vector<std::size_t> sizes;
  for (std::size_t size = sizeof(word); size < largest; size *= factor) sizes.push_back(size);
  sizes.push_back(largest);
  return sizes;
}

std::size_t managed_room(const device_info& gpu) {
  return gpu.capabilities.managed ? std::min(gpu.budgets.managed, 256 * detail::mib) : 0;
}

std::vector<bench_case> all_cases(const scope& given) {
  std::vector<bench_case> cases;
  if (given.gpu) {
    // The rig signals through mapped memory.
    if (given.gpu->capabilities.mapping) {
      add_transfers(given, cases);
      add_migrations(given, cases);
    }
    add_allocations(given, cases);
  }
  add_host_copies(given, cases);
  return cases;
}

}  // namespace xferkit::microbench
