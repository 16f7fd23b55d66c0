#include "plan/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "plan/policies/settings.hpp"

namespace xferkit::detail {
namespace {

// Too slow to measure on every machine, and far from winning on any seen so far.
constexpr double register_rate = 20e9;
constexpr double migrate_rate = 10e9;
constexpr double migrate_seconds = 50e-6;
constexpr double thread_handover_seconds = 5e-6;

/// The bytes of one direction, by what must be done to them.
struct load {
  double copied = 0;
  double mapped = 0;
  double ring = 0;    ///< Staged while they are copied.
  double staged = 0;  ///< Staged before or after the kernel.
  double blocking_seconds = 0;
  double calls = 0;
};

struct loads {
  load up;
  load down;
};

void add_buffer(load& to, const buffer_shape& buffer, const route& way, double pageable_rate) {
  const auto bytes = static_cast<double>(buffer.bytes);
  const bool staged = way.host == host_access::staged;
  if (way.view == kernel_view::mapped && buffer.mappable) {
    to.mapped += bytes;
    if (staged) to.staged += bytes;
    return;
  }
  to.calls += 1;
  if (way.view == kernel_view::managed) {
    to.blocking_seconds += migrate_seconds + (staged ? 2 : 1) * bytes / migrate_rate;
  } else if (way.host == host_access::direct && buffer.memory != memory_kind::pinned) {
    to.blocking_seconds += bytes / pageable_rate;
    to.calls += 1;  // The driver waits where the library would not.
  } else {
    to.copied += bytes;
    if (staged) to.ring += bytes;
  }
}

double duplex_seconds(const machine_rates& rates, double in, double out) {
  const double both = std::min(in, out);
  return std::min(both / rates.duplex + (in - both) / rates.up + (out - both) / rates.down,
                  in / rates.up + out / rates.down);
}

}  // namespace

double link_seconds(const machine_rates& rates, traffic bytes) {
  return duplex_seconds(rates, static_cast<double>(bytes.in), static_cast<double>(bytes.out));
}

double predict_seconds(const machine_rates& rates, const job_shape& shape, const schedule& planned,
                       double kernel_seconds) {
  const std::size_t chunk = real_chunk(shape, planned.chunk_bytes);
  const bool chunked = chunk != 0 && chunk < shape.split_bytes;
  const double chunks =
      chunked ? std::ceil(static_cast<double>(shape.split_bytes) / static_cast<double>(chunk)) : 1;
  const double copy_rate = std::min(static_cast<double>(planned.threads) * rates.copy_one_thread,
                                    std::max(rates.copy_all_threads, rates.copy_one_thread));
  double fixed = rates.round_trip_seconds + (planned.threads > 1 ? thread_handover_seconds : 0);

  loads whole;
  loads parts;
  for (std::size_t i = 0; i < std::min(shape.buffers.size(), planned.routes.size()); ++i) {
    buffer_shape buffer = shape.buffers[i];
    const route& way = planned.routes[i];
    if (!moves(buffer)) continue;
    const bool in_parts =
        buffer.split || buffer.role == buffer_role::append || buffer.role == buffer_role::reduce;
    loads& to = chunked && in_parts ? parts : whole;
    buffer.bytes += static_cast<std::size_t>(chunks - 1) * buffer.repeated_bytes;
    // One thread combines the partial results.
    if (buffer.role == buffer_role::reduce)
      fixed += static_cast<double>(buffer.bytes) / rates.copy_one_thread;
    if (is_input(buffer)) add_buffer(to.up, buffer, way, rates.pageable_up);
    if (buffer.role != buffer_role::in) add_buffer(to.down, buffer, way, rates.pageable_down);
    if (way.host == host_access::registered)
      fixed += static_cast<double>(shape.buffers[i].bytes) / register_rate;
  }

  const auto blocks_of = [&](const load& moved) {
    return moved.ring / static_cast<double>(planned.block_bytes);
  };
  // One direction on its own: staging and copying overlap, but for one block.
  const auto alone = [&](const load& moved, double link_rate) {
    const double blocks = std::max(blocks_of(moved), 1.0);
    const double link = std::max(moved.copied / link_rate, 2 * (blocks - 1) * rates.call_seconds);
    const double host = moved.ring / copy_rate;
    return std::max(link, host) + std::min(link, host) / blocks + moved.staged / copy_rate +
           moved.blocking_seconds + moved.calls * rates.round_trip_seconds / 2;
  };
  const double in_mapped = whole.up.mapped + parts.up.mapped;
  const double out_mapped = whole.down.mapped + parts.down.mapped;
  const double kernel = std::max(kernel_seconds, duplex_seconds(rates, in_mapped, out_mapped));
  fixed += alone(whole.up, rates.up) + alone(whole.down, rates.down);
  if (!chunked) return fixed + kernel;

  // The busiest resource sets the pace; one chunk passes through the other stages on top of that.
  const double host =
      (parts.up.ring + parts.up.staged + parts.down.ring + parts.down.staged) / copy_rate;
  const double link =
      duplex_seconds(rates, parts.up.copied + in_mapped, parts.down.copied + out_mapped);
  const double copies = std::max(chunks * (parts.up.calls + parts.down.calls),
                                 blocks_of(parts.up) + blocks_of(parts.down));
  const double calls = 2 * (chunks + copies) * rates.call_seconds;
  // A chunk of several blocks is staged while it travels.
  const auto hidden = [&](const load& moved, double link_rate) {
    return std::min(moved.ring / copy_rate, moved.copied / link_rate) *
           (1 - chunks / std::max(blocks_of(moved), chunks));
  };
  const double stages = host + kernel + parts.up.copied / rates.up +
                        parts.down.copied / rates.down - hidden(parts.up, rates.up) -
                        hidden(parts.down, rates.down);
  const double pace = planned.depth > 1 ? std::max({host, link, kernel, calls}) : stages + calls;
  const double gaps = chunks * rates.call_seconds;
  return fixed + pace + gaps + std::max(stages - pace, 0.0) / chunks + parts.up.blocking_seconds +
         parts.down.blocking_seconds;
}

}  // namespace xferkit::detail
