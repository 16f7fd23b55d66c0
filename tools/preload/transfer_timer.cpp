#include "preload/transfer_timer.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "preload/driver.hpp"
#include "preload/tally.hpp"

namespace xferkit::preload {
namespace {

using timing = transfer_timer::timing;

constexpr std::size_t most_pending_timings = 256;

struct pending_timings {
  std::mutex mutex;
  std::vector<timing> all;
};

// Never destroyed: threads may copy while the process exits.
pending_timings& pending() {
  static auto* const timings = new pending_timings;
  return *timings;
}

CUevent mark(CUstream stream) {
  CUevent made = nullptr;
  if (driver().create_event(&made, CU_EVENT_DEFAULT) != CUDA_SUCCESS) return nullptr;
  driver().record_event(made, stream);
  return made;
}

void discard(const timing& timed) {
  for (CUevent each : {timed.start, timed.end}) {
    if (each != nullptr) driver().destroy_event(each);
  }
}

/// False while the copy has not ended.
bool hand_in(const timing& timed) {
  float milliseconds = 0;
  const CUresult status = driver().elapsed_time(&milliseconds, timed.start, timed.end);
  if (status == CUDA_ERROR_NOT_READY) return false;
  if (status == CUDA_SUCCESS) add_copies(*timed.total, 1, timed.bytes, milliseconds * 1e-3);
  discard(timed);
  return true;
}

}  // namespace

transfer_timer::transfer_timer(CUstream stream) noexcept : stream_(stream) {
  CUcontext context = current_context();
  if (context != nullptr && driver().context_id(context, &timing_.context_id) == CUDA_SUCCESS) {
    timing_.start = mark(stream_);
  }
}

// Events end with their context, so only those of the current one may be touched.
transfer_timer::~transfer_timer() {
  if (timing_.start == nullptr) return;
  const relaxed_capture relaxed;
  if (timing_.total == nullptr) discard(timing_);
  const std::lock_guard lock(pending().mutex);
  std::vector<timing>& all = pending().all;
  const auto is_done = [this](const timing& each) {
    return each.context_id == timing_.context_id && hand_in(each);
  };
  all.erase(std::remove_if(all.begin(), all.end(), is_done), all.end());
}

void transfer_timer::stop() noexcept {
  if (timing_.start != nullptr) timing_.end = mark(stream_);
}

void transfer_timer::report_to(copy_counters& total, std::size_t bytes) {
  const std::lock_guard lock(pending().mutex);
  if (timing_.end == nullptr || pending().all.size() >= most_pending_timings) return;
  pending().all.push_back({timing_.context_id, timing_.start, timing_.end, &total, bytes});
  timing_.total = &total;
}

}  // namespace xferkit::preload
