#include "plan/policies/settings.hpp"

#include <xferkit/error.hpp>

#include <algorithm>

#include "transfer/device_step.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

staging_cache read_cache(const plan& chosen, staging_cache fallback) {
  const auto name = chosen.setting("cache");
  if (!name) return fallback;
  const auto* found = std::find(staging_cache_names.begin(), staging_cache_names.end(), *name);
  if (found != staging_cache_names.end())
    return static_cast<staging_cache>(found - staging_cache_names.begin());
  throw error(errc::invalid_argument,
              "setting 'cache' must be keep, demote or bypass, not " + quote(*name));
}

std::size_t default_depth(std::size_t chunk_bytes, kernel_view view, const job_shape& shape,
                          const device_info& device) {
  const bool appends =
      std::any_of(shape.buffers.begin(), shape.buffers.end(),
                  [](const auto& buffer) { return buffer.role == buffer_role::append; });
  const std::size_t fitting = chunk_bytes == 0 || !is_mostly_staged(shape)
                                  ? too_large
                                  : device.budgets.pinned / 4 / chunk_bytes;
  if (fitting < least_staging_depth) return std::max<std::size_t>(fitting, 2);
  if (view != kernel_view::copied || appends || has_tiny_pieces(shape)) return least_staging_depth;
  const std::size_t affordable = std::min(device.budgets.device / 16, device.budgets.pinned / 4);
  return usual_staging_depth(
      staged_bytes(shape), chunk_bytes,
      chunk_bytes == 0 ? affordable : std::min(affordable, usual_ring_bytes));
}

}  // namespace

bool moves(const buffer_shape& buffer) {
  return !buffer.resident && buffer.bytes != 0;
}

bool needs_staging(const buffer_shape& buffer) {
  return moves(buffer) &&
         (buffer.memory != memory_kind::pinned ||
          (buffer.piece_bytes != 0 && buffer.piece_bytes < shortest_mapped_stretch));
}

bool is_input(const buffer_shape& buffer) {
  return buffer.role == buffer_role::in || buffer.role == buffer_role::inout;
}

std::size_t staged_bytes(const job_shape& shape) {
  std::size_t in = 0;
  std::size_t out = 0;
  for (const buffer_shape& buffer : shape.buffers) {
    if (!needs_staging(buffer)) continue;
    if (is_input(buffer)) in += buffer.bytes;
    if (buffer.role != buffer_role::in) out += buffer.bytes;
  }
  return std::max(in, out);
}

bool is_mostly_staged(const job_shape& shape) {
  return staged_bytes(shape) >= shape.split_bytes / 2;
}

std::size_t staged_piece_bytes(const job_shape& shape) {
  const buffer_shape* largest = nullptr;
  for (const buffer_shape& buffer : shape.buffers) {
    if (needs_staging(buffer) && (largest == nullptr || buffer.bytes > largest->bytes))
      largest = &buffer;
  }
  return largest != nullptr ? largest->piece_bytes : 0;
}

bool has_tiny_pieces(const job_shape& shape) {
  const std::size_t bytes = staged_piece_bytes(shape);
  return bytes != 0 && bytes < 64;
}

bool can_register(const job_shape& shape, const device_info& device) {
  return device.capabilities.registration &&
         std::any_of(shape.buffers.begin(), shape.buffers.end(), [](const buffer_shape& buffer) {
           const bool gathered =
               buffer.role == buffer_role::reduce || buffer.role == buffer_role::append;
           return buffer.memory == memory_kind::pageable && buffer.bytes >= 1 * mib && !gathered &&
                  buffer.piece_bytes == 0;
         });
}

std::size_t useful_threads(const job_shape& shape, const device_info& device) {
  return useful_staging_threads(staged_bytes(shape), device.threads);
}

std::size_t default_threads(const job_shape& shape, const device_info& device) {
  return usual_staging_threads(staged_bytes(shape), device.threads);
}

plan with_threads(const plan& base, const job_shape& shape, const device_info& device) {
  const std::size_t threads = default_threads(shape, device);
  return threads > 1 ? base.with_number("threads", threads) : base;
}

bool read_switch(const plan& chosen, std::string_view key, bool fallback) {
  const std::size_t value = chosen.number(key).value_or(fallback ? 1 : 0);
  if (value > 1) throw error(errc::invalid_argument, "setting " + quote(key) + " must be 0 or 1");
  return value == 1;
}

route route_to(kernel_view view, const buffer_shape& buffer, const plan& chosen) {
  const std::string via = chosen.setting("via").value_or("staged");
  if (via != "staged" && via != "registered" && via != "in_place") {
    throw error(errc::invalid_argument,
                "setting 'via' must be staged, registered or in_place, not " + quote(via));
  }
  const auto gather = chosen.setting("gather");
  if (gather && gather != "threads" && gather != "kernel" && gather != "strides") {
    throw error(errc::invalid_argument,
                "setting 'gather' must be threads, kernel or strides, not " + quote(*gather));
  }
  if (buffer.piece_bytes != 0) {
    const bool staged = view != kernel_view::copied || gather == "threads" ||
                        (needs_staging(buffer) && gather != "strides" &&
                         !(gather && buffer.memory == memory_kind::pinned));
    return {staged ? host_access::staged : host_access::direct, view, false, false,
            gather == "strides"};
  }
  const memory_kind reachable =
      view == kernel_view::managed ? memory_kind::managed : memory_kind::pinned;
  if (buffer.memory == reachable) return {host_access::direct, view};
  if (via == "in_place" && view == kernel_view::mapped && buffer.memory == memory_kind::pageable)
    return {host_access::direct, view};
  return {via == "registered" ? host_access::registered : host_access::staged, view};
}

std::vector<std::size_t> packed_buffers(const plan& chosen, const job_shape& shape) {
  std::vector<std::size_t> positions;
  const auto listed = chosen.setting("pack");
  if (!listed) return positions;
  for (const std::string_view entry : split(*listed, '+')) {
    const std::size_t position = parse_count(entry) - 1;
    if (position >= shape.buffers.size() || !is_input(shape.buffers[position])) {
      throw error(errc::invalid_argument, "setting 'pack' lists buffer " + std::string(entry) +
                                              ", which is not an input; buffers count from 1");
    }
    positions.push_back(position);
  }
  return positions;
}

schedule read_schedule(const plan& chosen, const job_shape& shape, const device_info& device,
                       kernel_view view, std::size_t fallback_chunk) {
  schedule planned;
  planned.routes.reserve(shape.buffers.size());
  for (const buffer_shape& buffer : shape.buffers) {
    planned.routes.push_back(route_to(view, buffer, chosen));
  }
  const auto packed = packed_buffers(chosen, shape);
  for (const std::size_t position : packed) {
    planned.routes[position] = {host_access::staged, kernel_view::copied, true};
  }
  const std::size_t threads = packed.empty() ? default_threads(shape, device) : device.threads;
  planned.threads = std::min(chosen.number("threads").value_or(threads), device.threads);
  planned.chunk_bytes = chosen.bytes("chunk").value_or(fallback_chunk);
  // A large chunk passes through the ring of a usual one, unless the plan gives the ring's depth.
  const std::size_t chunk =
      planned.chunk_bytes == 0
          ? 0
          : std::max(planned.chunk_bytes, real_chunk(shape, planned.chunk_bytes));
  const auto depth = chosen.number("depth");
  const bool large = chunk > largest_staged_chunk && view == kernel_view::copied && !depth;
  const std::size_t staged_at_once = large ? largest_staged_chunk / 2 : chunk;
  planned.depth = depth ? *depth : default_depth(staged_at_once, view, shape, device);
  if (!depth)
    planned.most_in_flight = chunks_in_flight(shape, device, planned.chunk_bytes, planned.depth);
  const std::size_t divided = planned.chunk_bytes == 0 ? staged_bytes(shape) : shape.split_bytes;
  const bool small_chunks_cost =
      planned.chunk_bytes != 0 && least_economical_chunk(shape) > planned.chunk_bytes / 2;
  planned.ramp = read_switch(chosen, "ramp", is_worth_a_ramp(divided) && !small_chunks_cost);
  planned.cache = read_cache(chosen, view != kernel_view::copied
                                         ? staging_cache::keep
                                         : usual_staging_cache(staged_bytes(shape), planned.threads,
                                                               staged_piece_bytes(shape)));
  planned.block_bytes = chosen.bytes("block").value_or(usual_staging_block(
      staged_bytes(shape), staged_at_once, planned.depth, device.budgets.pinned));
  return planned;
}

}  // namespace xferkit::detail
