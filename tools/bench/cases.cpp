#include "bench/cases.hpp"

#include <algorithm>
#include <utility>

#include "util/process.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {

double workbench::sample(const std::function<double()>& take) const {
  std::vector<double> samples;
  const detail::stopwatch clock;
  while (samples.size() < 3 || clock.seconds() < sampling_seconds_) samples.push_back(take());
  return detail::median(std::move(samples));
}

const gpu_rig& workbench::rig() {
  return rig_ ? *rig_ : rig_.emplace();
}

double wall_seconds(const std::function<void()>& work) {
  const detail::stopwatch clock;
  work();
  return clock.seconds();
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
