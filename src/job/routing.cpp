#include "job/routing.hpp"

#include <algorithm>

#include "transfer/codec.hpp"
#include "transfer/device_step.hpp"

namespace xferkit::detail {
namespace {

const char* objection_to(const bound_buffer& buffer, const route& way, const capabilities& device) {
  if (way.host == host_access::registered && !device.registration) {
    return "the device cannot register host memory, or the context may not";
  }
  if (way.view == kernel_view::mapped) {
    if (!device.mapping) return "the device cannot map host memory";
    if (buffer.declared->no_mapping) return "it is declared .no_mapping()";
    if (way.host == host_access::direct && buffer.memory != memory_kind::pinned &&
        !(sees_pageable_memory(buffer, way) && device.pageable_access)) {
      return "on this device, only pinned memory can be mapped as it is; stage or register it";
    }
  }
  if (way.view == kernel_view::managed) {
    if (!device.managed) return "the device has no managed memory";
    if (way.host != host_access::staged && buffer.memory != memory_kind::managed) {
      return "it is not managed memory, so it must be staged to be seen as such";
    }
  }
  return nullptr;
}

/// For host memory that the function must not see in place.
route through_a_window(const bound_buffer& buffer, route way, const device_description& device) {
  const bool kernel_can_gather =
      buffer.memory == memory_kind::pinned && buffer.reachable && can_gather(device);
  const bool device_can_fetch = !buffer.is_scattered() || (way.host == host_access::direct &&
                                                           (way.by_engine || kernel_can_gather));
  if (way.view != kernel_view::copied || !device_can_fetch) way.host = host_access::staged;
  return way;
}

}  // namespace

route settle_route(const bound_job& job, const bound_buffer& buffer, route asked,
                   const device_description& described) {
  const capabilities& device = described.capabilities;
  if (buffer.is_on_device() && buffer.needs_window()) {
    route gathered;
    gathered.by_engine = asked.by_engine || !buffer.reachable || !can_gather(described);
    return gathered;
  }
  if (buffer.memory == memory_kind::device || buffer.bytes == 0) return {};
  if (buffer.is_resident()) return {host_access::direct, kernel_view::managed};

  route way = asked;
  if (way.host == host_access::registered && buffer.memory != memory_kind::pageable) {
    way.host = buffer.memory == memory_kind::pinned ? host_access::direct : host_access::staged;
  }
  if (buffer.needs_window()) way = through_a_window(buffer, way, described);
  if (buffer.is_gathered()) {
    // Partial results pass through the library's ordinary memory, whatever their target's kind.
    const bool plain =
        asked.host == host_access::direct && asked.view == kernel_view::copied &&
        (buffer.role() == buffer_role::append || buffer.memory == memory_kind::pageable);
    const bool mapped = asked.view == kernel_view::mapped && buffer.is_mappable();
    way = {plain ? host_access::direct : host_access::staged,
           mapped ? kernel_view::mapped : kernel_view::copied};
  }
  way.packed = way.packed && way.host == host_access::staged && way.view == kernel_view::copied &&
               buffer.is_input() && codec::can_encode(buffer.data, described);
  way.read_mostly = way.read_mostly && way.host == host_access::direct && !buffer.is_written() &&
                    way.view == kernel_view::managed && device.concurrent_managed;

  if (const char* objection = objection_to(buffer, way, device)) {
    throw buffer_error(errc::unsupported, *job.source, *buffer.declared, objection);
  }
  return way;
}

bool sees_pageable_memory(const bound_buffer& buffer, const route& way) {
  return buffer.memory == memory_kind::pageable && way.host == host_access::direct &&
         way.view == kernel_view::mapped;
}

std::optional<memory_kind> window_kind(const bound_buffer& buffer, const route& way) {
  if (buffer.is_resident()) return std::nullopt;
  if (way.view == kernel_view::copied) return memory_kind::device;
  if (way.host != host_access::staged) return std::nullopt;
  return way.view == kernel_view::mapped ? memory_kind::pinned : memory_kind::managed;
}

bool is_whole_and_copied(const schedule& planned) {
  return planned.chunk_bytes == 0 && planned.cpu_threads == 0 && planned.contender.empty() &&
         std::all_of(planned.routes.begin(), planned.routes.end(),
                     [](const route& way) { return way.view == kernel_view::copied; });
}

std::optional<schedule> queueable(const bound_job& job, schedule planned,
                                  const device_description& device) {
  const auto needs_the_caller = [&](const bound_buffer& buffer) {
    return buffer.role() == buffer_role::append ||
           (buffer.is_on_device() && buffer.is_scattered() && !buffer.reachable) ||
           (buffer.memory == memory_kind::managed && !device.capabilities.concurrent_managed);
  };
  if (!planned.contender.empty() || planned.cpu_threads != 0 || job.items == 0 ||
      !device.capabilities.mapping || planned.routes.size() != job.buffers.size() ||
      std::any_of(job.buffers.begin(), job.buffers.end(), needs_the_caller)) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    const route way = settle_route(job, buffer, planned.routes[i], device);
    const bool direct = way.host == host_access::direct && buffer.memory != memory_kind::pageable;
    planned.routes[i] = direct ? route{way.host, way.view, false, false, way.by_engine}
                               : route{host_access::staged, kernel_view::copied, way.packed};
  }
  return planned;
}

}  // namespace xferkit::detail
