#include "device/driver/graph_store.hpp"

#include <algorithm>
#include <utility>

namespace xferkit::detail {

void graph_store::launch(CUgraph graph, std::size_t shape, CUstream stream) {
  constexpr std::size_t most_kept = 8;
  std::list<instance> taken;
  std::unique_lock lock(mutex_);
  auto found = std::find_if(kept_.begin(), kept_.end(), [&](const instance& each) {
    return each.shape == shape && driver().query_event(each.end) == CUDA_SUCCESS;
  });
  const bool fits = found != kept_.end();
  if (!fits && kept_.size() >= most_kept) --found;
  found != kept_.end() ? taken.splice(taken.end(), kept_, found) : void(taken.emplace_back());
  lock.unlock();

  instance& used = taken.front();
  CUgraphExecUpdateResultInfo refusal;
  CUresult status = used.end != nullptr ? CUDA_SUCCESS
                                        : driver().create_event(&used.end, CU_EVENT_DISABLE_TIMING);
  if (status == CUDA_SUCCESS &&
      (!fits || driver().update_instance(used.handle, graph, &refusal) != CUDA_SUCCESS)) {
    if (used.handle != nullptr) driver().destroy_instance(std::exchange(used.handle, nullptr));
    status = driver().instantiate_graph(&used.handle, graph, 0);
  }
  if (status == CUDA_SUCCESS) status = driver().launch_graph(used.handle, stream);
  const bool is_reusable =
      status == CUDA_SUCCESS && driver().record_event(used.end, stream) == CUDA_SUCCESS;
  used.shape = is_reusable ? shape : 0;
  lock.lock();
  kept_.splice(kept_.begin(), taken);
  check_driver(status, "launching a graph of copies");
}

void graph_store::clear() noexcept {
  for (const instance& each : kept_) {
    if (each.handle != nullptr) driver().destroy_instance(each.handle);
    if (each.end != nullptr) driver().destroy_event(each.end);
  }
  kept_.clear();
}

}  // namespace xferkit::detail
