#include "inject/graph_table.hpp"

#include <utility>
#include <vector>

namespace xferkit::power {
namespace {

constexpr int conditional_node = 13;  // CU_GRAPH_NODE_TYPE_CONDITIONAL, from CUDA 12.3.

}  // namespace

void graph_table::collect(CUgraph graph, entry& found) const {
  const auto succeeded = [&found](CUresult result) {
    if (result != CUDA_SUCCESS) found.total.exact = false;
    return result == CUDA_SUCCESS;
  };
  std::size_t count = 0;
  if (!succeeded(driver_.graph_nodes(graph, nullptr, &count)) || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  if (!succeeded(driver_.graph_nodes(graph, nodes.data(), &count))) return;

  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    if (!succeeded(driver_.node_type(node, &type))) continue;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      ++found.total.kernels;
      found.kernel_is_enabled[node] = true;
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      if (succeeded(driver_.child_graph(node, &child))) collect(child, found);
    } else if (static_cast<int>(type) == conditional_node) {
      found.total.exact = false;
    }
  }
}

void graph_table::add(CUgraphExec executable, CUgraph graph) {
  entry found;
  collect(graph, found);
  const std::lock_guard lock(mutex_);
  entries_[executable] = std::move(found);
}

void graph_table::remove(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  entries_.erase(executable);
}

void graph_table::set_enabled(CUgraphExec executable, CUgraphNode node, bool enabled) {
  const std::lock_guard lock(mutex_);
  const auto graph = entries_.find(executable);
  if (graph == entries_.end()) return;
  entry& known = graph->second;
  const auto kernel = known.kernel_is_enabled.find(node);
  if (kernel == known.kernel_is_enabled.end() || kernel->second == enabled) return;
  kernel->second = enabled;
  known.total.kernels = enabled ? known.total.kernels + 1 : known.total.kernels - 1;
}

graph_table::size graph_table::size_of(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  const auto graph = entries_.find(executable);
  return graph == entries_.end() ? size{} : graph->second.total;
}

}  // namespace xferkit::power
