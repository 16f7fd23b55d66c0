// Copies between host and device memory, by the copy engines and by kernels.

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/cases.hpp"
#include "device/cuda/cuda_check.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {
namespace {

constexpr std::size_t strided_bytes = 4 * detail::mib;
constexpr std::size_t widest_strided_row = 64 * detail::kib;
/// Far fewer calls than fill a queue, and long enough for events to resolve.
constexpr double most_in_batch = 32;
constexpr double batch_seconds = 2e-3;

enum class mover { copy_engine, kernel };

struct route {
  memory host;
  mover by;

  [[nodiscard]] std::string name() const {
    return by == mover::kernel ? "mapped_kernel" : std::string(to_string(host));
  }
};

/// Several rows lie a row's width apart on the host, and are packed on the device.
struct extent {
  std::size_t width;
  std::size_t count;

  [[nodiscard]] std::size_t host_pitch() const { return count == 1 ? width : 2 * width; }
};

/// One direction of a transfer.
class leg {
 public:
  leg(workbench& bench, bool up, route way, extent size)
      : rig_(bench.rig()),
        up_(up),
        way_(way),
        site_(up ? rig_.up() : rig_.down()),
        host_{(up ? bench.host_source : bench.host_target)
                  .get(way.host, size.host_pitch() * size.count),
              size.width, size.count, size.host_pitch()},
        mapped_(host_),
        device_{(up ? bench.device_target : bench.device_source)
                    .get(memory::device, size.width * size.count),
                size.width, size.count, size.width} {
    mapped_.data = is_pageable() ? nullptr : mapped_address(host_.data);
  }

  void fill_source() const {
    if (up_ && is_pageable()) return write_pattern(host_, seed_);
    rig_.write_pattern(up_ ? mapped_ : device_, seed_);
  }

  void check_target() const {
    if (!up_ && is_pageable()) return require_arrived(holds_pattern(host_, seed_));
    require_arrived(rig_.holds_pattern(up_ ? device_ : mapped_, seed_));
  }

  void enqueue() const {
    const rows& host = way_.by == mover::kernel ? mapped_ : host_;
    const rows& to = up_ ? device_ : host;
    const rows& from = up_ ? host : device_;
    if (way_.by == mover::kernel) return launch_copy(to, from, site_);
    const cudaMemcpyKind kind = up_ ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    if (to.count == 1) {
      detail::check_cuda(cudaMemcpyAsync(to.data, from.data, to.width, kind, site_.stream),
                         "cudaMemcpyAsync");
    } else {
      detail::check_cuda(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, to.width,
                                           to.count, kind, site_.stream),
                         "cudaMemcpy2DAsync");
    }
  }

  void wait() const { wait_for(site_); }

 private:
  [[nodiscard]] bool is_pageable() const { return way_.host == memory::pageable; }

  const gpu_rig& rig_;
  bool up_;
  route way_;
  launch_site site_;
  rows host_;
  rows mapped_;
  rows device_;
  word seed_ = fresh_seed();
};

/// Nothing if the streams cannot be held, as when a debugger makes every launch block.
std::optional<double> link_seconds(workbench& bench, const std::vector<leg>& legs,
                                   double single_seconds) {
  const int batch =
      static_cast<int>(std::clamp(batch_seconds / single_seconds, 1.0, most_in_batch));
  const auto enqueue_batch = [&] {
    for (int i = 0; i < batch; ++i) {
      for (const leg& each : legs) each.enqueue();
    }
  };
  // A sample whose hold gave up counts as endless, so the median outvotes a stray one.
  const double seconds = bench.sample([&] {
    return bench.rig()
        .held_seconds(enqueue_batch)
        .value_or(std::numeric_limits<double>::infinity());
  });
  return std::isfinite(seconds) && seconds > 0 ? std::optional(seconds / batch) : std::nullopt;
}

reading measure_transfer(workbench& bench, direction way, route path, extent size) {
  std::vector<leg> legs;
  if (way != direction::down) legs.emplace_back(bench, true, path, size);
  if (way != direction::up) legs.emplace_back(bench, false, path, size);
  const auto transfer = [&] {
    for (const leg& each : legs) each.enqueue();
    for (const leg& each : legs) each.wait();
  };

  for (const leg& each : legs) each.fill_source();
  transfer();  // Also loads the kernel, which a held stream would block.
  for (const leg& each : legs) each.check_target();

  reading found{bench.sample([&] { return harness::seconds_of(transfer); }),
                size.width * size.count};
  // A call that copies pageable memory does part of the work itself, so it cannot be held.
  if (path.host == memory::pageable) return found;
  if (const auto seconds = link_seconds(bench, legs, found.seconds)) {
    found.counters["link_GBps"] = static_cast<double>(found.bytes) / *seconds / 1e9;
  }
  return found;
}

}  // namespace

void add_transfers(const scope& given, std::vector<bench_case>& cases) {
  const auto add = [&](const std::string& group, direction way, route path, extent size) {
    cases.push_back({group, path.name(), detail::exact_size(size.width), size.width,
                     [=](workbench& bench) { return measure_transfer(bench, way, path, size); }});
  };
  const route pinned{memory::pinned, mover::copy_engine};
  const route mapped{memory::pinned, mover::kernel};
  for (const route path :
       {route{memory::pageable, mover::copy_engine}, route{memory::registered, mover::copy_engine},
        route{memory::write_combined, mover::copy_engine}, pinned, mapped}) {
    if (path.host == memory::registered && !given.gpu->capabilities.registration) continue;
    for (const direction way : {direction::up, direction::down, direction::duplex}) {
      for (const std::size_t bytes : sizes_up_to(given.largest_bytes, 4)) {
        add(to_string(way), way, path, {bytes, 1});
      }
    }
  }

  const std::size_t total = std::min(strided_bytes, given.largest_bytes);
  for (const route path : {pinned, mapped}) {
    for (const direction way : {direction::up, direction::down}) {
      for (const std::size_t width : sizes_up_to(widest_strided_row, 4)) {
        if (total / width > 1) add(to_string(way) + "_2d", way, path, {width, total / width});
      }
    }
  }
}

}  // namespace xferkit::microbench
