// The checks of `copy` and `copy_async`.

#include "context/copies.hpp"

#include <array>

#include "context/context_state.hpp"
#include "util/arithmetic.hpp"

namespace xferkit {
namespace {

using detail::context_lock;

[[noreturn]] void refuse_copy(const char* call, const std::string& cause) {
  throw error(errc::invalid_argument, call + (": " + cause));
}

void require_equal_lengths(const char* call, std::size_t source, std::size_t destination) {
  if (source == destination) return;
  refuse_copy(call, "the source has " + std::to_string(source) + " elements, but the destination " +
                        std::to_string(destination));
}

/// Throws unless the two can be copied.
std::size_t bytes_to_copy(const char* call, const void* source, std::size_t source_count,
                          const void* destination, std::size_t destination_count,
                          std::size_t element_size) {
  require_equal_lengths(call, source_count, destination_count);
  const std::size_t bytes = detail::saturating_multiply(source_count, element_size);
  const std::uintptr_t from = detail::address_of(source);
  const std::uintptr_t to = detail::address_of(destination);
  if (bytes > detail::too_large / 2) refuse_copy(call, "the byte count overflows");
  if (bytes != 0 && (from == 0 || to == 0)) refuse_copy(call, "a pointer is null");
  if (from - to < bytes || to - from < bytes)
    refuse_copy(call, "the source and the destination overlap");
  return bytes;
}

detail::located_view locate_side(const char* call, const detail::view_spec& spec, bool written,
                                 const detail::backend& device) try {
  return detail::locate_view(spec, written, device);
} catch (const error& failure) {
  if (failure.code() != errc::invalid_argument) throw;
  refuse_copy(call, (written ? "the destination: " : "the source: ") + failure.cause());
}

void require_apart(const char* call, const detail::located_view& to,
                   const detail::located_view& from, std::size_t element_size) {
  std::array sides{detail::footprint(to.data, 0, to.bytes, true, 0),
                   detail::footprint(from.data, 0, from.bytes, false, 1)};
  const auto found = detail::find_collision(sides.data(), sides.size());
  if (!found) return;
  const bool itself = found->other_owner == 0;
  refuse_copy(call,
              std::string("the destination overlaps ") + (itself ? "itself" : "the source") + ": " +
                  position_text(to.data, found->offset, element_size) + " is also " +
                  position_text((itself ? to : from).data, found->other_offset, element_size));
}

struct checked_sides {
  detail::located_view from;
  detail::located_view to;
};

checked_sides check_sides(const char* call, const detail::view_spec& source,
                          const detail::view_spec& destination, const detail::backend& device) {
  checked_sides sides{locate_side(call, source, false, device),
                      locate_side(call, destination, true, device)};
  require_equal_lengths(call, source.count, destination.count);
  if (sides.to.bytes != 0) require_apart(call, sides.to, sides.from, destination.element_size);
  return sides;
}

context_lock lock_of(context& owner) {
  return context_lock(&detail::access::state_of(owner));
}

}  // namespace

void context::copy_elements(const void* source, std::size_t source_count, void* destination,
                            std::size_t destination_count, std::size_t element_size) {
  const std::size_t bytes =
      bytes_to_copy("copy", source, source_count, destination, destination_count, element_size);
  const context_lock mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(destination, source, bytes);
}

void context::queue_copy(const void* source, std::size_t source_count, void* destination,
                         std::size_t destination_count, std::size_t element_size, stream_t stream) {
  const std::size_t bytes = bytes_to_copy("copy_async", source, source_count, destination,
                                          destination_count, element_size);
  const context_lock mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy_async(destination, source, bytes, detail::queue_of(stream));
}

void context::copy_views(const detail::view_spec& source, const detail::view_spec& destination,
                         std::optional<stream_t> stream) {
  const char* const call = stream ? "copy_async" : "copy";
  const context_lock mine(state_.get());
  detail::engine& machine = mine->machine;
  machine.device.queues->throw_pending_error();
  if (source.indices.count != 0 || destination.indices.count != 0) {
    const detail::queue earlier = detail::queue_of(stream.value_or(nullptr));
    machine.order.refuse_capture(earlier);
    machine.order.wait_for(earlier);
  }
  const auto [from, to] = check_sides(call, source, destination, machine.device);
  if (to.bytes == 0) return;
  stream ? machine.copier.copy_async(to, from, detail::queue_of(*stream))
         : machine.copier.copy(to, from);
}

namespace detail {

void wait_for_streams(context& owner, const std::vector<stream_t>& streams) {
  const context_lock mine = lock_of(owner);
  for (stream_t stream : streams) {
    mine->machine.order.refuse_capture(queue_of(stream));
    mine->machine.order.wait_for(queue_of(stream));
  }
}

void follow_streams(context& owner, stream_t later, const std::vector<stream_t>& earlier) {
  const context_lock mine = lock_of(owner);
  for (stream_t stream : earlier) {
    for (stream_t used : {later, stream}) mine->machine.order.refuse_capture(queue_of(used));
    mine->machine.order.follow(queue_of(later), queue_of(stream));
  }
}

void copy_in_slices(context& owner, const view_spec& source, const view_spec& destination,
                    const std::function<void(std::size_t)>& between) {
  const context_lock mine = lock_of(owner);
  engine& machine = mine->machine;
  machine.device.queues->throw_pending_error();
  const auto [from, to] = check_sides("copy", source, destination, machine.device);
  for (std::size_t done = 0; done < to.bytes; done += copy_slice_bytes) {
    if (done != 0) between(done);
    machine.copier.copy_unordered(to, from, done, std::min(copy_slice_bytes, to.bytes - done));
  }
}

stream_order::mark mark_end_of(context& owner, stream_t stream) {
  return lock_of(owner)->machine.order.mark_end_of(queue_of(stream));
}

bool has_passed(context& owner, const stream_order::mark& end) {
  return lock_of(owner)->machine.device.queues->reached(*end);
}

}  // namespace detail
}  // namespace xferkit
