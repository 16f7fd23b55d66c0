#include <xferkit/mpi.hpp>

#include <algorithm>

#include "context/context_state.hpp"
#include "device/cuda/cuda_check.hpp"
#include "mpi/communicator.hpp"
#include "mpi/placement.hpp"
#include "util/process.hpp"

namespace xferkit::mpi {
namespace {

using detail::communicator;

/// The default budgets assume one process a node. `sharers` of them use this rank's device.
void share_budgets(budgets& asked, const budgets& whole, std::size_t ranks, std::size_t sharers) {
  const auto share = [](std::size_t& budget, const char* variable, std::size_t part) {
    if (budget == 0 && !detail::environment_text(variable)) budget = std::max<std::size_t>(part, 1);
  };
  share(asked.host, "XFERKIT_HOST_LIMIT", whole.host / ranks);
  share(asked.pinned, "XFERKIT_PINNED_LIMIT", whole.pinned / ranks);
  share(asked.device, "XFERKIT_DEVICE_LIMIT", whole.device / sharers);
  share(asked.managed, "XFERKIT_MANAGED_LIMIT", whole.managed / sharers);
}

context open_shared(MPI_Comm ranks, const host_device* simulated, context_options options) {
  const communicator everyone(ranks);
  const communicator node = everyone.node();
  const std::size_t threads = detail::threads_on(node);
  const auto open = [&] { return simulated ? context(*simulated, options) : context(options); };

  // A first context says which device this is, and what a process on its own would take.
  std::string uuid;
  budgets whole;
  everyone.together([&] {
    if (options.threads == 0 && !detail::environment_text("XFERKIT_THREADS")) {
      options.threads = threads;
    }
    if (!simulated && !options.device) {
      options.device = detail::gpu_for(node.rank());
      // If GPU 0 stayed current, every rank would come to hold a CUDA context there as well.
      if (options.device) detail::check_cuda(cudaSetDevice(*options.device), "cudaSetDevice");
    }
    const context alone = open();
    uuid = detail::access::state_of(alone).machine.device.description.uuid;
    whole = alone.device().budgets;
  });
  const std::vector<std::string> uuids = node.all_gather(uuid);
  const auto sharers = static_cast<std::size_t>(std::count(uuids.begin(), uuids.end(), uuid));
  share_budgets(options.budgets, whole, uuids.size(), simulated ? 1 : sharers);

  std::optional<context> shared;
  everyone.together([&] { shared = open(); });
  return std::move(shared).value();
}

}  // namespace

context make_context(MPI_Comm ranks, const context_options& options) {
  return open_shared(ranks, nullptr, options);
}

context make_context(MPI_Comm ranks, const host_device& device, const context_options& options) {
  return open_shared(ranks, &device, options);
}

}  // namespace xferkit::mpi
