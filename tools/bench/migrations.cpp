// Managed memory on the move: prefetched, and faulted in on demand.

#include <unistd.h>

#include <algorithm>

#include "bench/cases.hpp"
#include "device/cuda/cuda_check.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {
namespace {

enum class trigger { prefetch, demand };

/// Smaller blocks may share a page, and would then travel together.
std::size_t migrating_block_bytes(std::size_t bytes) {
  return std::max(bytes, 2 * detail::mib);
}

void prefetch(const rows& data, bool to_device, launch_site site) {
  int device = 0;
  detail::check_cuda(cudaGetDevice(&device), "cudaGetDevice");
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost,
                              device};
  const cudaError_t status = cudaMemPrefetchAsync(data.data, data.width, place, 0, site.stream);
#else
  const cudaError_t status = cudaMemPrefetchAsync(
      data.data, data.width, to_device ? device : cudaCpuDeviceId, site.stream);
#endif
  detail::check_cuda(status, "cudaMemPrefetchAsync");
}

void read_each_page(const rows& data) {
  static const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto* bytes = reinterpret_cast<const volatile unsigned char*>(data.data);
  for (std::size_t at = 0; at < data.width; at += page_bytes) {
    [[maybe_unused]] const unsigned char touched = bytes[at];
  }
}

/// A managed block that travels in one direction.
class migration {
 public:
  migration(workbench& bench, bool up, trigger by, std::size_t bytes)
      : rig_(bench.rig()),
        up_(up),
        by_(by),
        site_(up ? rig_.up() : rig_.down()),
        held_(allocate(memory::managed, migrating_block_bytes(bytes))),
        data_(one_row(held_.get(), bytes)),
        arrived_(data_) {
    if (up && by == trigger::demand) arrived_.data = bench.device_target.get(memory::device, bytes);
  }

  /// Puts the block at its start with new contents, so that no copy on the other side is current.
  void rewind() {
    seed_ = fresh_seed();
    prefetch(data_, !up_, site_);
    wait();
    return up_ ? write_pattern(data_, seed_) : rig_.write_pattern(data_, seed_);
  }

  void start() const {
    if (by_ == trigger::prefetch) return prefetch(data_, up_, site_);
    return up_ ? launch_copy(arrived_, data_, site_) : read_each_page(data_);
  }

  void wait() const { wait_for(site_); }

  void check() const {
    require_arrived(up_ ? rig_.holds_pattern(arrived_, seed_) : holds_pattern(arrived_, seed_));
  }

 private:
  const gpu_rig& rig_;
  bool up_;
  trigger by_;
  launch_site site_;
  block held_;
  rows data_;
  rows arrived_;
  word seed_ = 0;
};

reading measure_migration(workbench& bench, direction way, trigger by, std::size_t bytes) {
  std::vector<migration> blocks;
  if (way != direction::down) blocks.emplace_back(bench, true, by, bytes);
  if (way != direction::up) blocks.emplace_back(bench, false, by, bytes);
  const double seconds = bench.sample([&] {
    for (migration& each : blocks) each.rewind();
    return harness::seconds_of([&] {
      for (const migration& each : blocks) each.start();
      for (const migration& each : blocks) each.wait();
    });
  });
  for (const migration& each : blocks) each.check();
  return {seconds, bytes};
}

}  // namespace

void add_migrations(const scope& given, std::vector<bench_case>& cases) {
  if (!given.gpu->capabilities.concurrent_managed) return;
  for (const trigger by : {trigger::prefetch, trigger::demand}) {
    for (const direction way : {direction::up, direction::down, direction::duplex}) {
      const std::size_t room = managed_room(*given.gpu) / (way == direction::duplex ? 2 : 1);
      for (const std::size_t bytes : sizes_up_to(given.largest_bytes, 4)) {
        if (migrating_block_bytes(bytes) > room) break;
        cases.push_back(
            {to_string(way), by == trigger::prefetch ? "managed_prefetch" : "managed_demand",
             detail::exact_size(bytes), bytes,
             [=](workbench& bench) { return measure_migration(bench, way, by, bytes); }});
      }
    }
  }
}

}  // namespace xferkit::microbench
