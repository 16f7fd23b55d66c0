#include "preload/router.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <memory>
#include <optional>

#include "device/driver/driver_memory.hpp"
#include "preload/analysis.hpp"
#include "preload/driver.hpp"
#include "preload/stager.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

using detail::driver;

// An asynchronous upload of up to this size returns on a stalled stream, which staging does not.
constexpr std::size_t most_bytes_taken_at_once = 2 * detail::mib;
// Another driver might take more into its own buffers.
constexpr std::size_t least_bytes_to_wait = 16 * detail::mib;
// Each slice of an irregular box is a copy of its own on the device.
constexpr std::size_t least_slice_bytes = 64 * detail::kib;

/// Set while this thread is in a hook: a call from there is another tool's, passing the copy on.
[[gnu::tls_model("initial-exec")]] thread_local bool is_routing = false;

class routing_scope {
 public:
  routing_scope() { is_routing = true; }
  routing_scope(const routing_scope&) = delete;
  routing_scope& operator=(const routing_scope&) = delete;
  ~routing_scope() { is_routing = false; }
};

/// What has been found out about a copy.
struct verdict {
  heading way = heading::unstated;
  route taken = route::small;
  bool crosses = true;  ///< Whether it goes between the host and a device, for all that is known.
  bool pageable = false;
  detail::address_facts device;
  double waited_seconds = 0;  ///< For the stream's earlier work.
};

/// Asks where both sides lie. False unless they are the host's and a device's, as declared.
bool locate_sides(const copy_call& call, verdict& found) {
  CUdevice current = 0;
  if (!call.regular || driver().context_device(&current) != CUDA_SUCCESS) return false;
  const detail::address_facts to = detail::probe_address(call.to.base, current);
  const detail::address_facts from = detail::probe_address(call.from.base, current);
  if (to.kind == memory_kind::managed || from.kind == memory_kind::managed) return false;
  found.crosses = detail::is_on_host(to.kind) != detail::is_on_host(from.kind);
  if (!found.crosses) return false;
  const heading way = detail::is_on_host(from.kind) ? heading::up : heading::down;
  if (call.host(way).type == CU_MEMORYTYPE_DEVICE || call.device(way).type == CU_MEMORYTYPE_HOST) {
    return false;
  }
  found.way = way;
  found.device = way == heading::up ? to : from;
  found.pageable = (way == heading::up ? from : to).kind == memory_kind::pageable;
  return true;
}

// For the legacy stream, this fails harmlessly while a blocking stream is being captured.
bool is_captured(CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = driver().is_capturing(stream, &capture);
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  detail::check_driver(status, "cuStreamIsCapturing");
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool is_mapped(const std::byte* data, std::size_t bytes) {
  const std::uintptr_t first = detail::address_of(data);
  const std::uintptr_t page = detail::round_down(first, ::sysconf(_SC_PAGESIZE));
  if (detail::saturating_add(first, bytes) == detail::too_large) return false;
  return ::msync(reinterpret_cast<void*>(page), first - page + bytes, MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

bool is_ordinary(const copy_call& call, const verdict& found,
                 const detail::driver_context& current) {
  CUcontext of_stream = nullptr;
  const copy_side& host = call.host(found.way);
  const std::byte* const last = host.base + call.extent(host) - 1;
  return driver().stream_context(call.stream, &of_stream) == CUDA_SUCCESS &&
         of_stream == current.handle() && !found.device.on_other_device &&
         call.extent(call.device(found.way)) <= found.device.device_ahead &&
         call.row_bytes * call.rows >= least_slice_bytes && host.base != nullptr &&
         is_mapped(host.base, call.extent(host)) &&
         detail::probe_address(last, current.device()).kind == memory_kind::pageable;
}

detail::located_view view_of(const copy_call& call, const copy_side& side, bool on_host) {
  detail::strided_box box{side.base, call.row_bytes};
  box.extend({call.rows, side.pitch});
  box.extend({call.slices, side.slice_pitch});
  return {detail::view(box), call.bytes(), on_host ? memory_kind::pageable : memory_kind::device};
}

route route_of(detail::copy_way way, std::size_t bytes) {
  switch (way) {
    case detail::copy_way::staged: return route::staged;
    case detail::copy_way::small: return bytes < least_large_bytes ? route::small : route::early;
    case detail::copy_way::early: return route::early;
    case detail::copy_way::compared: return route::compared;
    case detail::copy_way::driver_faster: return route::driver_faster;
    default: return route::no_memory;
  }
}

/// Unless the route is `staged`, the copy is left to `by_driver`, which may have been called.
route try_staging(const copy_call& call, verdict& found, const std::function<void()>& by_driver) {
  if (!locate_sides(call, found)) return route::unusual;
  if (!found.pageable) return route::pinned;
  if (is_captured(call.stream)) return route::captured;
  const std::shared_ptr<stager> staging = stager::of_current_context();
  if (!staging) return route::no_memory;
  if (!is_ordinary(call, found, staging->context())) return route::unusual;

  const bool up = found.way == heading::up;
  if (!call.blocking && up && call.bytes() < least_bytes_to_wait &&
      (call.bytes() <= most_bytes_taken_at_once || !staging->is_idle_soon(call.stream))) {
    return call.bytes() < least_large_bytes ? route::small : route::busy;
  }
  detail::copy_request request{{}, detail::queue_of(call.stream)};
  request.legs.push_back({view_of(call, call.to, !up), view_of(call, call.from, up), call.bytes()});
  request.by_driver = by_driver;
  const detail::copy_outcome outcome = staging->copy(std::move(request));
  found.waited_seconds = outcome.waited_seconds;
  return route_of(outcome.way, call.bytes());
}

void analyse_quietly(const copy_call& call, verdict found, double seconds,
                     shared_counters& counters) {
  try {
    if (!locate_sides(call, found) || is_captured(call.stream)) return;
    // A queued download to pinned memory has not arrived yet.
    const bool readable = call.blocking || found.pageable || found.way == heading::up;
    analyse(call, found.way, readable, seconds, counters);
  } catch (const std::exception&) {
    ++counters.lost_sites;
  }
}

}  // namespace

CUresult route_copy(const copy_call& call, original_call original) {
  if (is_routing || call.stays_on_one_side()) return original();
  const std::size_t bytes = call.bytes();
  shared_counters* const counters = watching_counters();
  const std::size_t least_staged_bytes = detail::host_profile().least_shared_bytes;
  if (bytes < least_staged_bytes && counters == nullptr) return original();

  const routing_scope scope;
  const detail::stopwatch clock;
  verdict found;
  found.way = call.declared_heading();
  std::optional<CUresult> by_driver;
  if (bytes >= least_staged_bytes) {
    try {
      found.taken = try_staging(call, found, [&] { by_driver = original(); });
    } catch (const std::exception&) {
      // Nothing is in flight, and a copy may be made twice. The driver reports a lasting error.
      found.taken = route::failed;
    }
  }
  if (!by_driver && found.taken != route::staged) by_driver = original();
  const CUresult result = by_driver.value_or(CUDA_SUCCESS);
  if (result != CUDA_SUCCESS) return result;

  const double seconds = clock.seconds();
  if (counters == nullptr || !found.crosses) return result;
  const double copying = seconds - found.waited_seconds;
  add_copy(
      counters->copies[static_cast<std::size_t>(found.way)][static_cast<std::size_t>(found.taken)],
      bytes, copying);
  if (counters->analyse != 0 && bytes != 0) analyse_quietly(call, found, copying, *counters);
  return result;
}

}  // namespace xferkit::preload
