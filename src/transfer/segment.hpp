#pragma once

#include <xferkit/schedule.hpp>

#include <atomic>
#include <cstddef>

#include "device/backend.hpp"
#include "platform/team.hpp"
#include "transfer/codec.hpp"
#include "transfer/view.hpp"

namespace xferkit::detail {

enum class direction { up, down };

/// Bytes on their way between the host's memory and where the kernel sees them. They take a host
/// step, in which threads copy them to or from `staging`, or a device step, or both.
struct segment {
  enum class device_step { none, copy, prefetch };

  view host;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::byte* staging = nullptr;  ///< Null: no host step.
  std::byte* window = nullptr;
  device_step step = device_step::none;
  bool through_ring = false;  ///< `staging` is to be found in a ring's block.
  bool pageable = false;      ///< Parts of the host's memory may still be pinned.
  bool streaming = false;     ///< The host's side is too large for the caches.
  staging_cache cache = staging_cache::keep;
  detail::codec codec;  ///< For the way up.
};

/// Starts the host step. The segment must stay where it is until `pending` is 0.
void start_host_step(const segment& moved, direction way, team& workers,
                     std::atomic<std::size_t>& pending);

/// Queues the device step. `filled` says that an upload's host step has ended.
void queue_device_step(const segment& moved, direction way, queue on, const backend& device,
                       bool filled);

}  // namespace xferkit::detail
