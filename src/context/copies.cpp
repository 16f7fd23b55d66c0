// The checks of `copy` and `copy_async`.

#include <xferkit/context.hpp>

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
  const detail::located_view from = locate_side(call, source, false, machine.device);
  const detail::located_view to = locate_side(call, destination, true, machine.device);
  require_equal_lengths(call, source.count, destination.count);
  if (to.bytes == 0) return;
  require_apart(call, to, from, destination.element_size);
  stream ? machine.copier.copy_async(to, from, detail::queue_of(*stream))
         : machine.copier.copy(to, from);
}

}  // namespace xferkit
