#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/nvml.hpp"

namespace xferkit::detail {

/// Part of a result's `environment`. docs/formats.md lists the keys, which never change. Two
/// fingerprints are compared as text, so no value moves from one moment to the next.
using fingerprint = std::map<std::string, std::string>;

inline constexpr const char* unavailable = "unavailable";

/// The CPU and the operating system. `root` is put in front of every path.
[[nodiscard]] fingerprint describe_host(const std::string& root = "");

/// Where a PCI device and the `allowed` CPUs lie among the NUMA nodes.
[[nodiscard]] std::string describe_numa(const std::string& pci_id, const std::vector<int>& allowed,
                                        const std::string& root = "");

/// The names in a folder that are not hidden, or nothing if it cannot be read.
[[nodiscard]] std::optional<std::vector<std::string>> folder_entries(const std::string& path);

struct link_state {
  std::optional<unsigned> generation;
  std::optional<unsigned> width;

  /// Reads the link now, and keeps the best that it has seen.
  void observe(const nvml_gpu& card);
};

/// What NVML knows of a card. Every key is there even if the card is not.
[[nodiscard]] fingerprint describe_card(const std::optional<nvml_gpu>& card, link_state loaded);

/// `13.0` for 13000.
[[nodiscard]] std::string cuda_version_text(int version);

/// Of the CUDA runtime in this process.
[[nodiscard]] int cuda_runtime_version();
/// The newest CUDA that the driver supports, or 0 without a driver.
[[nodiscard]] int cuda_driver_version();
/// 90 for compute capability 9.0.
[[nodiscard]] std::optional<int> compute_capability(int ordinal);

}  // namespace xferkit::detail
