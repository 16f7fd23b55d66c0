#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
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
    total,   ///< One 64-bit sum. Kernels that work on parts each write their own.
    append,  ///< Filled from the start. The last operand is the `total` of its elements.
  };

  host_array host;
  use used;
  std::size_t item_bytes = 0;  ///< 0: every item needs the whole array.
  /// If not null, item i has the elements from `starts[i]` on, and `item_bytes` is an element's.
  const std::uint64_t* starts = nullptr;
  std::size_t lookahead_bytes = 0;  ///< How far beyond its items a kernel reads.
  std::size_t appended_bytes = 0;   ///< How much an `append` will fill; only the floor may know.
  bool mappable = true;

  [[nodiscard]] std::size_t offset_of(std::size_t item) const {
    return (starts != nullptr ? starts[item] : item) * item_bytes;
  }
  [[nodiscard]] bool goes_up() const { return used == use::read || used == use::update; }
  [[nodiscard]] bool comes_down() const { return used != use::read; }
};

/// One address for each operand.
using addresses = std::array<std::byte*, 5>;

/// A workload as plain CUDA code sees it.
struct problem {
  std::size_t items = 0;
  bool pinned = false;
  bool splits = true;             ///< Whether `launch` can work on a part of the items.
  std::vector<operand> operands;  ///< The main input first.
  /// Queues the kernel for some items. Operands with `item_bytes` are addressed at item `begin`.
  std::function<void(std::size_t begin, std::size_t count, const addresses&, cudaStream_t)> launch;

  [[nodiscard]] std::size_t main_bytes() const { return operands.front().host.bytes; }
};

/// Which hand-written variants can run a workload.
enum class coverage { none, floor_and_naive, full };

[[nodiscard]] coverage coverage_of(std::string_view workload);

[[nodiscard]] problem describe(std::string_view workload, const std::vector<host_array>& arrays,
                               bool pinned);

}  // namespace xferkit::bench
