#include <algorithm>

#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// `cudaMemcpy`, kernel, `cudaMemcpy`: the baseline, and the plan that needs least.
class pageable_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "pageable"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    const std::size_t chunk = needed_chunk(shape, device);
    return {{chunk == 0 ? plan(name()) : plan(name()).with_bytes("chunk", chunk)}, {}};
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only({"chunk", "gather"});
    schedule planned;
    planned.routes.resize(shape.buffers.size());
    const bool can_stage = device.budgets.pinned >= 64 * kib;
    for (std::size_t i = 0; i < shape.buffers.size(); ++i) {
      const route way = route_to(kernel_view::copied, shape.buffers[i], chosen);
      if (shape.buffers[i].piece_bytes == 0) continue;
      if (can_stage) planned.routes[i] = way;
      planned.routes[i].by_engine = way.by_engine || !can_stage;
    }
    planned.block_bytes = std::clamp(device.budgets.pinned / 4, 4 * kib, planned.block_bytes);
    planned.chunk_bytes = chosen.bytes("chunk").value_or(needed_chunk(shape, device));
    return planned;
  }

 private:
  static std::size_t needed_chunk(const job_shape& shape, const device_info& device) {
    if (!shape.why_whole.empty() || fits_device_whole(shape, device.budgets.device)) return 0;
    device_info unstaged = device;
    unstaged.budgets.pinned = device.budgets.device;
    return default_chunk(shape, unstaged);
  }
};

}  // namespace

std::shared_ptr<const policy> make_pageable_policy() {
  return std::make_shared<pageable_policy>();
}

}  // namespace xferkit::detail
