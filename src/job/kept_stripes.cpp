#include "job/kept_stripes.hpp"

#include <algorithm>
#include <numeric>

#include "device/device_memory.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

kept_stripes::kept_stripes(void* device, std::size_t kept_count, std::size_t count,
                           std::size_t element_size)
    : device_(static_cast<std::byte*>(device)) {
  // The chunks in flight hold about this much, so the link is busy while a stripe is computed.
  constexpr std::size_t usual_gap = 16 * mib;
  const std::size_t bytes = count * element_size;
  const std::size_t room = kept_count * element_size;
  if (room == 0) return;
  if (room == bytes) {
    period_ = stripe_ = bytes;
    return;
  }
  const std::size_t unit = std::lcm(element_size, device_alignment);
  const std::size_t stripes = std::max(std::min(room, bytes - room) / usual_gap,
                                       std::clamp<std::size_t>(room / (16 * unit), 1, 4));
  stripe_ = round_down(room / stripes, unit);
  period_ = round_up(divide_up(bytes, stripes), unit);
}

std::size_t kept_stripes::kept_before(std::size_t offset) const {
  return offset / period_ * stripe_ + std::min(offset % period_, stripe_);
}

kept_stripes::stretch kept_stripes::from(std::size_t offset) const {
  if (stripe_ == 0) return {too_large};
  if (offset % period_ >= stripe_) return {next_stripe(offset)};
  return {round_down(offset, period_) + stripe_, device_ + kept_before(offset)};
}

}  // namespace xferkit::detail
