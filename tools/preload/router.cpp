#include "preload/router.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <memory>
#include <optional>

#include "preload/analysis.hpp"
#include "preload/driver.hpp"
#include "preload/stager.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

using place = pointer_facts::place;

// Each slice is a copy of its own on the device.
constexpr std::size_t least_slice_bytes = 64 * detail::kib;
// The driver might take a smaller upload into its own buffers, and return before the stream is
// free.
constexpr std::size_t least_bytes_to_wait = 16 * detail::mib;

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
  pointer_facts device;
  double waited_seconds = 0;       ///< For the stream's earlier work.
  std::optional<trial> by_driver;  ///< Set if the driver's time is wanted.
};

bool is_host(place where) {
  return where == place::pageable || where == place::pinned;
}

/// Asks where both sides lie. False unless they are the host's and a device's, as declared.
bool locate_sides(const copy_call& call, verdict& found) {
  if (!call.regular || driver() == nullptr) return false;
  const pointer_facts to = ask_about(call.to.base);
  const pointer_facts from = ask_about(call.from.base);
  if (to.where == place::other || from.where == place::other) return false;
  found.crosses = is_host(to.where) != is_host(from.where);
  if (!found.crosses) return false;
  const heading way = is_host(from.where) ? heading::up : heading::down;
  if (call.host(way).type == CU_MEMORYTYPE_DEVICE || call.device(way).type == CU_MEMORYTYPE_HOST) {
    return false;
  }
  found.way = way;
  found.device = way == heading::up ? to : from;
  found.pageable = (way == heading::up ? from : to).where == place::pageable;
  return true;
}

// For the legacy stream, this fails harmlessly while a blocking stream is being captured.
bool is_captured(CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = driver()->is_capturing(stream, &capture);
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  check(status, "cuStreamIsCapturing");
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool is_mapped(const std::byte* data, std::size_t bytes) {
  const std::uintptr_t first = detail::address_of(data);
  const std::uintptr_t page = detail::round_down(first, ::sysconf(_SC_PAGESIZE));
  if (detail::saturating_add(first, bytes) == detail::too_large) return false;
  return ::msync(reinterpret_cast<void*>(page), first - page + bytes, MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

bool is_ordinary(const copy_call& call, const verdict& found) {
  CUcontext current = nullptr;
  CUcontext of_stream = nullptr;
  CUdevice device = -1;
  const copy_side& host = call.host(found.way);
  return driver()->current_context(&current) == CUDA_SUCCESS && current != nullptr &&
         driver()->stream_context(call.stream, &of_stream) == CUDA_SUCCESS &&
         of_stream == current && driver()->context_device(&device) == CUDA_SUCCESS &&
         device == found.device.ordinal &&
         call.extent(call.device(found.way)) <= found.device.bytes_ahead &&
         call.row_bytes * call.rows >= least_slice_bytes &&
         is_mapped(host.base, call.extent(host)) &&
         ask_about(host.base + call.extent(host) - 1).where == place::pageable;
}

// The driver returns from its own upload a little before the last bytes arrive. Without the
// patience for that, each copy of a series would find the stream busy with the one before.
bool is_idle_soon(CUstream stream) {
  constexpr double patience_seconds = 200e-6;
  for (const detail::stopwatch waiting; waiting.seconds() < patience_seconds;) {
    if (driver()->query_stream(stream) != CUDA_ERROR_NOT_READY) return true;
  }
  return false;
}

// By an event, which follows the default streams as a copy does. A synchronisation does not.
void wait_for_earlier_work(CUstream stream, bool sleeping) {
  CUevent marker = nullptr;
  check(driver()->create_event(&marker,
                               CU_EVENT_DISABLE_TIMING | (sleeping ? CU_EVENT_BLOCKING_SYNC : 0)),
        "cuEventCreate");
  CUresult status = driver()->record_event(marker, stream);
  if (status == CUDA_SUCCESS) status = driver()->synchronize_event(marker);
  driver()->destroy_event(marker);
  check(status, "waiting for the stream");
}

route try_staging(const copy_call& call, verdict& found) {
  if (!locate_sides(call, found)) return route::unusual;
  if (!found.pageable) return route::pinned;
  if (is_captured(call.stream)) return route::captured;
  if (!is_ordinary(call, found)) return route::unusual;

  const relaxed_capture relaxed;
  const std::shared_ptr<stager> staging = stager::of_current_context();
  if (const auto refusal = staging->prepare(call.bytes())) return *refusal;
  if (!call.blocking && found.way == heading::up && call.bytes() < least_bytes_to_wait &&
      !is_idle_soon(call.stream)) {
    return route::busy;
  }
  // Before the ring is taken: that work may itself be waiting for another thread's copy.
  const detail::stopwatch waiting;
  wait_for_earlier_work(call.stream, staging->sleeps());
  found.waited_seconds = waiting.seconds();

  const trial chosen = staging->choose(found.way, call.bytes());
  if (chosen.choice.way != way::driver) return staging->copy(call, found.way, chosen);
  found.by_driver = chosen;
  return chosen.choice.is_favourite ? route::driver_faster : route::compared;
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
  if (bytes < least_staged_bytes && counters == nullptr) return original();

  const routing_scope scope;
  const detail::stopwatch clock;
  verdict found;
  found.way = call.declared_heading();
  if (bytes >= least_staged_bytes) {
    try {
      found.taken = try_staging(call, found);
    } catch (const std::exception&) {
      // Nothing is in flight, and a copy may be made twice. The driver reports a lasting error.
      found.taken = route::failed;
    }
  }
  const double before_driver = found.by_driver ? clock.seconds() : 0;
  const CUresult result = found.taken == route::staged ? CUDA_SUCCESS : original();
  if (result != CUDA_SUCCESS) return result;

  const double seconds = clock.seconds();
  if (found.by_driver) found.by_driver->record(seconds - before_driver, false);
  if (counters == nullptr || !found.crosses) return result;
  const double copying = seconds - found.waited_seconds;
  add_copy(
      counters->copies[static_cast<std::size_t>(found.way)][static_cast<std::size_t>(found.taken)],
      bytes, copying);
  if (counters->analyse != 0 && bytes != 0) analyse_quietly(call, found, copying, *counters);
  return result;
}

}  // namespace xferkit::preload
