#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "mpi/communicator.hpp"

namespace xferkit::detail {

/// What one rank of a node may run on.
struct cpu_claim {
  std::vector<int> cpus;  ///< Its affinity mask.
  std::string cgroups;    ///< Ranks in the same cgroups draw on one quota.
};

/// The threads that `mine`, one of the node's claims, may keep busy: each CPU is divided among the
/// ranks that may use it. At least 1.
[[nodiscard]] std::size_t share_of_threads(const cpu_claim& mine,
                                           const std::vector<cpu_claim>& node,
                                           std::optional<std::size_t> quota);

/// This rank's share of its node's threads. Collective.
[[nodiscard]] std::size_t threads_on(const communicator& node);

/// CUDA's number for this local rank's GPU; nothing if it sees none.
[[nodiscard]] std::optional<int> gpu_for(int local_rank);

}  // namespace xferkit::detail
