#pragma once

#include <xferkit/device_info.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/blocks.hpp"
#include "bench/gpu_rig.hpp"
#include "harness/timing.hpp"

namespace xferkit::microbench {

/// What decides which benchmarks there are.
struct scope {
  std::size_t largest_bytes;  ///< A whole number of words; at least one.
  std::size_t threads;
  std::optional<device_info> gpu;  ///< Without one, only the host's benchmarks.
};

/// What benchmarks share while they run.
class workbench {
 public:
  explicit workbench(double sampling_seconds) : sampling_seconds_(sampling_seconds) {}

  /// The median of what `take` gives, in at least 3 calls that go on for the sampling time.
  [[nodiscard]] double sample(const std::function<double()>& take) const;
  [[nodiscard]] const gpu_rig& rig();

  reused_block host_source;
  reused_block host_target;
  reused_block device_source;
  reused_block device_target;

 private:
  double sampling_seconds_;
  std::optional<gpu_rig> rig_;
};

struct reading {
  double seconds = 0;  ///< For one operation, from the call until it is complete.
  std::size_t bytes = 0;
  std::map<std::string, double> counters;
};

/// One benchmark, named GROUP/METHOD/SIZE.
struct bench_case {
  std::string group;
  std::string method;
  std::string size_text;
  /// Set if the group's methods are alternatives, which the summary compares at this size.
  std::optional<std::size_t> compared_at;
  /// Throws `error` if a call fails or the bytes arrive wrong.
  std::function<reading(workbench&)> run;

  [[nodiscard]] std::string name() const { return group + "/" + method + "/" + size_text; }
};

enum class direction { up, down, duplex };

[[nodiscard]] std::string to_string(direction way);

/// 4 bytes, then `factor` times more at each step, then `largest` itself.
[[nodiscard]] std::vector<std::size_t> sizes_up_to(std::size_t largest, std::size_t factor);

/// The most managed memory that a benchmark may hold at once.
[[nodiscard]] std::size_t managed_room(const device_info& gpu);

// Each is defined in the file of its name.
void add_transfers(const scope& given, std::vector<bench_case>& cases);
void add_migrations(const scope& given, std::vector<bench_case>& cases);
void add_allocations(const scope& given, std::vector<bench_case>& cases);
void add_host_copies(const scope& given, std::vector<bench_case>& cases);

/// Those that the device can run, in an order in which they reuse each other's memory.
[[nodiscard]] std::vector<bench_case> all_cases(const scope& given);

}  // namespace xferkit::microbench
