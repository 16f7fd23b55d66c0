#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit::detail {

/// The part of the host that is closest to a GPU. Empty where every part is equally close.
struct locality {
  std::optional<int> node;
  std::vector<int> cpus;  ///< Only ones that the process may use.
};

/// Reads a list such as `0-15,32-47`. Throws `errc::invalid_argument`.
[[nodiscard]] std::vector<int> parse_cpu_list(std::string_view list);

/// Looks a PCI device up in sysfs, under `root`.
[[nodiscard]] locality locate(const std::string& pci_id, const std::vector<int>& allowed,
                              const std::string& root = "");

/// Asks that pages not yet touched come from this node. Best effort.
void prefer_node(void* data, std::size_t bytes, int node);

}  // namespace xferkit::detail
