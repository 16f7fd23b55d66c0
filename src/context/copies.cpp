// The checks of `copy` and `copy_async`.

#include "context/copies.hpp"

#include "context/context_state.hpp"
#include "util/arithmetic.hpp"

namespace xferkit {
namespace {

using detail::context_use;
using detail::ordering;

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

void require_apart(const char* call, const std::vector<detail::copy_leg>& legs,
                   std::size_t element_size) {
  // A footprint's owner is an index of these. Each box of a list has one, so strides settle it.
  struct place {
    std::size_t side;  ///< Twice the leg, and 1 more for its source.
    std::size_t lead;
  };
  std::vector<place> places;
  std::vector<detail::footprint> footprints;
  const auto view_of = [&](std::size_t side) -> const detail::view& {
    return (side % 2 == 0 ? legs[side / 2].to : legs[side / 2].from).data;
  };
  footprints.reserve(2 * legs.size());
  for (std::size_t side = 0; side < 2 * legs.size(); ++side) {
    const auto add = [&](const detail::view& data, std::size_t offset, std::size_t bytes,
                         std::size_t lead) {
      if (bytes == 0) return;
      footprints.emplace_back(data, offset, bytes, side % 2 == 0, places.size());
      places.push_back({side, lead});
    };
    const detail::copy_leg& leg = legs[side / 2];
    const detail::piece_table* const list = view_of(side).pieces();
    const bool is_only_read =
        side % 2 != 0 && legs.size() == 1 &&
        detail::is_on_host(leg.from.memory) != detail::is_on_host(leg.to.memory);
    if (list == nullptr || list->boxes.empty() || is_only_read ||
        leg.bytes != list->offset_of(list->count())) {
      add(view_of(side), side % 2 == 0 ? leg.to_offset : leg.from_offset, leg.bytes, 0);
      continue;
    }
    if (legs.size() == 1) footprints.reserve(footprints.size() + list->count() + 1);
    for (std::size_t i = 0; i < list->count(); ++i)
      add(list->view_of(i), 0, list->size_of(i), list->offset_of(i));
  }
  const auto found = detail::find_collision(footprints.data(), footprints.size());
  if (!found) return;
  const auto text = [&](std::size_t owner, std::size_t offset) {
    const place& at = places[owner];
    return position_text(view_of(at.side), at.lead + offset, element_size) +
           (legs.size() > 1 ? " of array " + std::to_string(at.side / 2) : "");
  };
  refuse_copy(call, std::string("the destination overlaps ") +
                        (places[found->other_owner].side % 2 == 0 ? "itself" : "the source") +
                        ": " + text(found->owner, found->offset) + " is also " +
                        text(found->other_owner, found->other_offset));
}

/// Checks a pair, and adds it to the request.
void add_pair(detail::engine& machine, const char* call, const detail::view_spec& source,
              const detail::view_spec& destination, detail::copy_request& request) {
  const detail::located_view from = locate_side(call, source, false, machine.device);
  const detail::located_view to = locate_side(call, destination, true, machine.device);
  require_equal_lengths(call, source.count, destination.count);
  if (from.bytes != to.bytes) refuse_copy(call, "the two sides' elements differ in size");
  add_legs(request.legs, to, from, *machine.device.memory, 0, to.bytes);
}

/// Whether it is a box without gaps, in the order of its memory, that stays inside its range.
bool is_plain_array(const detail::view_spec& spec) {
  std::size_t bytes = detail::saturating_multiply(spec.width, spec.element_size);
  for (std::size_t i = spec.rank; i-- != 0;
       bytes = detail::saturating_multiply(bytes, spec.extents[i])) {
    if (spec.extents[i] != 1 && static_cast<std::size_t>(spec.strides[i]) != bytes) return false;
  }
  return spec.kind == detail::view_spec::form::box && bytes != 0 &&
         bytes <= std::min(spec.capacity, detail::too_large / 4);
}

const char* name_of(ordering order) {
  return order == ordering::queued ? "copy_async" : "copy";
}

context_use use_of(context& owner, context_use::order when) {
  return context_use(&detail::access::state_of(owner), when);
}

}  // namespace

void context::copy_elements(const void* source, std::size_t source_count, void* destination,
                            std::size_t destination_count, std::size_t element_size) {
  const std::size_t bytes =
      bytes_to_copy("copy", source, source_count, destination, destination_count, element_size);
  const context_use mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(destination, source, bytes);
}

void context::queue_copy(const void* source, std::size_t source_count, void* destination,
                         std::size_t destination_count, std::size_t element_size, stream_t stream) {
  const std::size_t bytes = bytes_to_copy("copy_async", source, source_count, destination,
                                          destination_count, element_size);
  const context_use mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(destination, source, bytes, detail::queue_of(stream), ordering::queued);
}

void context::copy_views(const detail::view_spec& source, const detail::view_spec& destination,
                         std::optional<stream_t> stream) {
  if (!stream && is_plain_array(source) && is_plain_array(destination)) {
    return copy_elements(source.data, source.count, destination.data, destination.count,
                         source.element_size);
  }
  const context_use mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  detail::copy_request request{{},
                               detail::queue_of(stream.value_or(nullptr)),
                               stream ? ordering::queued : ordering::like_memcpy};
  if (source.indices.count != 0 || destination.indices.count != 0) {
    mine->machine.order.refuse_capture(request.stream);
    mine->machine.order.wait_for(request.stream);  // Its work may be writing the indices.
  }
  add_pair(mine->machine, name_of(request.order), source, destination, request);
  require_apart(name_of(request.order), request.legs, destination.element_size);
  mine->machine.copier.copy(std::move(request));
}

namespace detail {

std::function<bool()> copy_on(context& owner, const std::vector<copy_pair>& pairs, stream_t stream,
                              bool blocks, const std::function<void(std::size_t)>& meanwhile) {
  const context_use mine = use_of(owner, context_use::order::after_submissions);
  mine->machine.device.queues->throw_pending_error();
  copy_request request{
      {}, queue_of(stream), blocks ? ordering::blocking : ordering::queued, meanwhile};
  request.legs.reserve(pairs.size());
  for (const copy_pair& each : pairs)
    add_pair(mine->machine, name_of(request.order), each.source, each.destination, request);
  if (request.legs.empty()) return nullptr;
  require_apart(name_of(request.order), request.legs, pairs.front().destination.element_size);
  return mine->machine.copier.copy(std::move(request)).has_read_source;
}

void follow_streams(context& owner, stream_t later, const std::vector<stream_t>& earlier) {
  const context_use mine = use_of(owner, context_use::order::after_submissions);
  for (stream_t stream : earlier) {
    for (stream_t used : {later, stream}) mine->machine.order.refuse_capture(queue_of(used));
    mine->machine.order.follow(queue_of(later), queue_of(stream));
  }
}

stream_order::mark mark_end_of(context& owner, stream_t stream) {
  return use_of(owner, context_use::order::at_once)->machine.order.mark_end_of(queue_of(stream));
}

bool has_passed(context& owner, const stream_order::mark& end) {
  return use_of(owner, context_use::order::at_once)->machine.device.queues->reached(*end);
}

}  // namespace detail
}  // namespace xferkit
