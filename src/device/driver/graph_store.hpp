#pragma once

#include <cstddef>
#include <list>
#include <mutex>

#include "device/driver/driver.hpp"

namespace xferkit::detail {

/// Launches graphs. Giving an instance new parameters is quicker than making one, so it keeps the
/// last few. Thread-safe; the context must be current.
class graph_store {
 public:
  /// Graphs of the same `shape` have the same kinds of nodes, and it is never 0. Throws `error`.
  void launch(CUgraph graph, std::size_t shape, CUstream stream);
  /// Launches that are under way run to their end all the same.
  void clear() noexcept;

 private:
  struct instance {
    std::size_t shape = 0;
    CUgraphExec handle = nullptr;
    CUevent end = nullptr;  ///< Of its last launch, which the next one would wait for.
  };

  std::mutex mutex_;
  std::list<instance> kept_;  ///< The latest first.
};

}  // namespace xferkit::detail
