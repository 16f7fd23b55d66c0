#include "device/driver/driver_link.hpp"

#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr const char* work_failed = "the queued work failed";

bool has_ended(CUresult status) {
  if (status != CUDA_ERROR_NOT_READY) check_driver(status, work_failed);
  return status == CUDA_SUCCESS;
}

}  // namespace

driver_link::driver_link(std::shared_ptr<const driver_context> context, bool blocking_sync,
                         std::vector<CUstream> own_streams,
                         std::unique_ptr<const step_kernels> kernels)
    : context_(std::move(context)),
      blocking_sync_(blocking_sync),
      own_streams_(std::move(own_streams)),
      kernels_(std::move(kernels)) {}

driver_link::~driver_link() {
  const thread_state before = context_->enter();
  if (!before.entered) return;
  for (CUevent marker : events_) driver().destroy_event(marker);
  context_->leave(before);
}

CUstream driver_link::handle_of(queue on) const {
  const auto value = static_cast<std::uintptr_t>(on);
  const std::uintptr_t own = value - static_cast<std::uintptr_t>(queue::upload);
  return own < own_streams_.size() ? own_streams_[own] : reinterpret_cast<CUstream>(value);
}

void driver_link::pass(const device_step& step, step_sink& sink) const {
  if (const auto* flags = std::get_if<handshake>(&step)) return sink.add(*flags);
  if (const auto* bytes = std::get_if<engine_copy>(&step)) return sink.add(*bytes);
  kernels_->launch(step, sink);
}

void driver_link::add(queue on, const device_step& step) {
  if (const auto* moved = std::get_if<migration>(&step)) {
    return driver().prefetch.checked(address_of(moved->data), moved->bytes,
                                     moved->to_device ? context_->device() : CU_DEVICE_CPU,
                                     handle_of(on));
  }
  stream_sink sink(handle_of(on));
  pass(step, sink);
}

void driver_link::add_as_one(queue on, const device_steps& steps) {
  graph_sink graph(context_->handle());
  for (const device_step& each : steps) pass(each, graph);
  graph.launch(handle_of(on));
}

void driver_link::copy_now(void* to, const void* from, std::size_t bytes) {
  driver().copy_now.checked(address_of(to), address_of(from), bytes);
}

event driver_link::create_event(bool timed) {
  const unsigned flags = (timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) |
                         (blocking_sync_ ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT);
  CUevent marker = nullptr;
  driver().create_event.checked(&marker, flags);
  const std::lock_guard lock(mutex_);
  events_.push_back(marker);
  return event{address_of(marker)};
}

void driver_link::record(event marker, queue on) {
  driver().record_event.checked(handle_of(marker), handle_of(on));
}

void driver_link::wait(queue on, event marker) {
  driver().wait_for_event.checked(handle_of(on), handle_of(marker), 0);
}

bool driver_link::reached(event marker) {
  return has_ended(driver().query_event(handle_of(marker)));
}

// Unless the application has asked it to sleep, CUDA would spin for however long the wait is.
void driver_link::await(event marker) {
  if (blocking_sync_)
    return check_driver(driver().synchronize_event(handle_of(marker)), work_failed);
  for (backoff idle(eager); !reached(marker);) idle.pause();
}

void driver_link::synchronize(queue on) {
  if (blocking_sync_) return check_driver(driver().synchronize_stream(handle_of(on)), work_failed);
  for (backoff idle(eager); !has_ended(driver().query_stream(handle_of(on)));) idle.pause();
}

// For the legacy stream, the call fails harmlessly while a blocking stream is being captured.
bool driver_link::is_capturing(queue on) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = driver().is_capturing(handle_of(on), &capture);
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  check_driver(status, "cuStreamIsCapturing");
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace xferkit::detail
