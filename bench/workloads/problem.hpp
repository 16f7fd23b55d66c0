#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

namespace xferkit::bench {

struct host_array {
  std::byte* data;
  std::size_t bytes;
};

/// One array of a kernel.
struct operand {
  enum class use {
    read,
    write,
    update,
    total,  ///< One 64-bit sum. Kernels that work on parts each write their own.
  };

  host_array host;
  use used;
  std::size_t item_bytes = 0;  ///< 0: every item needs the whole array.

  [[nodiscard]] bool goes_up() const { return used == use::read || used == use::update; }
  [[nodiscard]] bool comes_down() const { return used != use::read; }
};

/// One address for each operand.
using addresses = std::array<std::byte*, 4>;

/// A workload as plain CUDA code sees it.
struct problem {
  std::size_t items = 0;
  bool pinned = false;
  std::vector<operand> operands;  ///< The main input first.
  /// Queues the kernel for some items. Operands with `item_bytes` are addressed at item `begin`.
  std::function<void(std::size_t begin, std::size_t count, const addresses&, cudaStream_t)> launch;

  [[nodiscard]] std::size_t main_bytes() const { return operands.front().host.bytes; }
};

/// Whether `describe` knows this workload.
[[nodiscard]] bool has_baselines(std::string_view workload);

[[nodiscard]] problem describe(std::string_view workload, const std::vector<host_array>& arrays,
                               bool pinned);

}  // namespace xferkit::bench
