#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "inject/libraries.hpp"

namespace xferkit::power {

/// Knows how many kernels a launch of each executable graph runs. Any thread may use it.
class graph_table {
 public:
  struct size {
    std::uint64_t kernels = 0;
    bool exact = false;  ///< Not if the graph is unknown, or the device decides what runs.
  };

  explicit graph_table(const driver_functions& driver) : driver_(driver) {}

  void add(CUgraphExec executable, CUgraph graph);
  void remove(CUgraphExec executable);
  void set_enabled(CUgraphExec executable, CUgraphNode node, bool enabled);
  [[nodiscard]] size size_of(CUgraphExec executable);

 private:
  struct entry {
    size total{0, true};
    std::unordered_map<CUgraphNode, bool> kernel_is_enabled;
  };

  void collect(CUgraph graph, entry& found) const;

  driver_functions driver_;
  std::mutex mutex_;
  std::unordered_map<CUgraphExec, entry> entries_;
};

}  // namespace xferkit::power
