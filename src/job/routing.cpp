#include "job/routing.hpp"

namespace xferkit::detail {
namespace {

const char* objection_to(const bound_buffer& buffer, const route& way, const capabilities& device) {
  if (way.host == host_access::registered && !device.registration) {
    return "the device cannot register host memory";
  }
  if (way.view == kernel_view::mapped) {
    if (!device.mapping) return "the device cannot map host memory";
    if (buffer.declared->no_mapping) return "it is declared .no_mapping()";
    if (way.host == host_access::direct && buffer.memory != memory_kind::pinned) {
      return "only pinned memory can be mapped as it is; stage or register it";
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

}  // namespace

route settle_route(const bound_job& job, const bound_buffer& buffer, route asked,
                   const capabilities& device) {
  if (buffer.memory == memory_kind::device || buffer.bytes == 0) return {};
  if (buffer.is_resident()) return {host_access::direct, kernel_view::managed};

  route way = asked;
  if (way.host == host_access::registered && buffer.memory != memory_kind::pageable) {
    way.host = buffer.memory == memory_kind::pinned ? host_access::direct : host_access::staged;
  }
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
               buffer.is_input() && buffer.rows.contiguous() && device.mapping;
  way.read_mostly = way.read_mostly && way.host == host_access::direct && !buffer.is_written() &&
                    way.view == kernel_view::managed && device.concurrent_managed;

  if (const char* objection = objection_to(buffer, way, device)) {
    throw buffer_error(errc::unsupported, *job.source, *buffer.declared, objection);
  }
  return way;
}

std::optional<memory_kind> window_kind(const bound_buffer& buffer, const route& way) {
  if (buffer.is_resident()) return std::nullopt;
  if (way.view == kernel_view::copied) return memory_kind::device;
  if (way.host != host_access::staged) return std::nullopt;
  return way.view == kernel_view::mapped ? memory_kind::pinned : memory_kind::managed;
}

}  // namespace xferkit::detail
