#pragma once

#include "device/backend.hpp"
#include "transfer/view.hpp"

namespace xferkit::detail {

/// One side of a copy that the device makes.
struct copy_side {
  view data;
  std::size_t offset = 0;
  bool pageable = false;  ///< Then only CUDA's own copies reach it. Parts may still be pinned.
};

/// Below this, threads gather stretches faster than a kernel reads them across the link.
inline constexpr std::size_t shortest_mapped_stretch = 256;

/// Whether the device has the kernels that gather and scatter, and they reach pinned memory.
[[nodiscard]] inline bool can_gather(const device_description& device) {
  return device.runs_own_kernels && device.capabilities.mapping;
}

/// Queues a copy between two views. A kernel gathers and scatters if `by_kernel`; otherwise the
/// copy engines get a call for each stretch, or for each group of rows.
void queue_view_copy(const backend& device, queue on, const copy_side& to, const copy_side& from,
                     std::size_t bytes, bool by_kernel);

}  // namespace xferkit::detail
