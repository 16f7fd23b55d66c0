#pragma once

#include <xferkit/schedule.hpp>

#include <atomic>
#include <cstddef>
#include <vector>

#include "platform/team.hpp"
#include "transfer/codec.hpp"
#include "transfer/device_step.hpp"
#include "transfer/widening.hpp"

namespace xferkit::detail {

enum class direction { up, down };

/// Bytes on their way between the host's memory and where the kernel sees them. They take a host
/// step, in which threads copy them to or from `staging`, or a device step, or both.
struct segment {
  enum class device_step { none, copy, prefetch };

  view host;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::byte* staging = nullptr;
  std::byte* window = nullptr;
  /// In a copy, the other side. It stands in for `window`, or for `staging` if there is no device
  /// step.
  const view* partner = nullptr;
  std::size_t partner_lead = 0;  ///< Its offset less this side's, wrapping around.
  /// Set if `host` is its wide view. `partner_lead` is then the other side's offset.
  const widened_box* widened = nullptr;
  device_step step = device_step::none;
  bool through_ring = false;  ///< `staging` is to be found in a ring's block.
  bool pageable = false;      ///< Parts of the host's memory may still be pinned.
  bool by_kernel = false;     ///< The device step may gather and scatter with a kernel.
  bool streaming = false;     ///< The host's side is too large for the caches.
  staging_cache cache = staging_cache::keep;
  /// How many segments, from this one on, share its host step. 0 in those that follow it.
  std::size_t stepped_together = 1;
  detail::codec codec;  ///< For the way up.

  [[nodiscard]] bool has_host_step() const {
    return staging != nullptr || (partner != nullptr && step == device_step::none);
  }
};

/// Lets fields of the same structs share one host step, which then fetches each struct once.
void step_fields_together(std::vector<segment>& segments);

/// Starts the host step, or without `workers` does it. The segment must stay where it is until
/// `pending` is 0.
void start_host_step(const segment& moved, direction way, team* workers,
                     std::atomic<std::size_t>& pending);

/// Lists the device step. `filled` says that an upload's host step has ended.
void list_device_step(const segment& moved, direction way, bool filled, step_lister& steps);

}  // namespace xferkit::detail
