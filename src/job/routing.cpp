#include "job/routing.hpp"

#include <algorithm>

#include "job/memory_order.hpp"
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
        !(buffer.memory == memory_kind::pageable && device.pageable_access)) {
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

// Partial results pass through the library's ordinary memory, whatever their target's kind.
route for_partial_results(const bound_buffer& buffer, const route& asked) {
  const bool plain =
      asked.host == host_access::direct && asked.view == kernel_view::copied &&
      (buffer.role() == buffer_role::append || buffer.memory == memory_kind::pageable);
  const bool mapped = asked.view == kernel_view::mapped && buffer.is_mappable();
  return {plain ? host_access::direct : host_access::staged,
          mapped ? kernel_view::mapped : kernel_view::copied};
}

route choose_way(const bound_job& job, const bound_buffer& buffer, route way,
                 const device_description& device, bool queued) {
  if (buffer.is_on_device() && buffer.needs_window()) {
    route gathered;
    gathered.by_engine = way.by_engine || !buffer.reachable || !can_gather(device);
    return gathered;
  }
  if (buffer.memory == memory_kind::device || buffer.bytes == 0) return {};
  if (buffer.is_resident()) return {host_access::direct, kernel_view::managed};

  if (buffer.is_gathered()) way = for_partial_results(buffer, way);
  if (way.host == host_access::registered && buffer.memory != memory_kind::pageable) {
    way.host = buffer.memory == memory_kind::pinned ? host_access::direct : host_access::staged;
  }
  if (buffer.is_partly_kept()) {
    // Its chunks are put together on the device, from what is kept and what is not.
    const bool plain = buffer.memory == memory_kind::pinned || way.host == host_access::direct;
    way = {plain ? host_access::direct : host_access::staged};
  }
  if (buffer.needs_window()) way = through_a_window(buffer, way, device);
  way.packed = way.packed && way.host == host_access::staged && way.view == kernel_view::copied &&
               buffer.is_input() && codec::can_encode(buffer.data, device);
  way.read_mostly = way.read_mostly && way.host == host_access::direct && !buffer.is_written() &&
                    way.view == kernel_view::managed && device.capabilities.concurrent_managed &&
                    !queued;
  if (const char* objection = objection_to(buffer, way, device.capabilities)) {
    throw buffer_error(errc::unsupported, *job.source, *buffer.declared, objection);
  }
  const bool needs_caller =
      way.host != host_access::direct || buffer.memory == memory_kind::pageable;
  return queued && needs_caller ? route{host_access::staged, kernel_view::copied, way.packed} : way;
}

}  // namespace

settled_route settle_route(const bound_job& job, const bound_buffer& buffer, const route& asked,
                           const device_description& device, bool queued) {
  settled_route settled;
  const route& way = settled.way = choose_way(job, buffer, asked, device, queued);
  const bool staged = way.host == host_access::staged;
  const bool managed = way.view == kernel_view::managed;
  if (way.view == kernel_view::copied) {
    if (!buffer.is_resident()) settled.window = memory_kind::device;
    settled.through_ring = staged;
  } else if (staged) {
    settled.window = managed ? memory_kind::managed : memory_kind::pinned;
  }
  settled.pageable =
      way.host == host_access::direct &&
      (buffer.is_scattered() ? !buffer.reachable : buffer.memory == memory_kind::pageable);
  settled.by_kernel = buffer.is_scattered() && !way.by_engine;
  settled.reordered = settled.by_kernel && way.view == kernel_view::copied && can_gather(device) &&
                      is_out_of_order(buffer);
  settled.migrates = !settled.window && (managed || settled.pageable);
  settled.prefetched = managed && device.capabilities.concurrent_managed;
  settled.brought_home = (managed || settled.migrates) && device.capabilities.concurrent_managed;
  return settled;
}

bool is_whole_and_copied(const schedule& planned) {
  return planned.chunk_bytes == 0 && planned.cpu_threads == 0 && planned.contender.empty() &&
         std::all_of(planned.routes.begin(), planned.routes.end(),
                     [](const route& way) { return way.view == kernel_view::copied; });
}

bool can_queue(const bound_job& job, const schedule& planned, const capabilities& device) {
  const auto needs_the_caller = [&](const bound_buffer& buffer) {
    return buffer.role() == buffer_role::append ||
           (buffer.is_on_device() && buffer.is_scattered() && !buffer.reachable) ||
           (buffer.memory == memory_kind::managed && !device.concurrent_managed);
  };
  return planned.contender.empty() && planned.cpu_threads == 0 && job.items != 0 &&
         device.mapping && std::none_of(job.buffers.begin(), job.buffers.end(), needs_the_caller);
}

}  // namespace xferkit::detail
