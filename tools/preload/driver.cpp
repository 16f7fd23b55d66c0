#include "preload/driver.hpp"

#include <xferkit/error.hpp>

#include <dlfcn.h>
#include <sys/mman.h>

#include <cerrno>
#include <string>

#include "preload/address_range.hpp"
#include "preload/dlsym.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

// Never closed: the functions found through it are kept.
void* loaded_driver() {
  return ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

// A driver that a plug-in brought along is not in the global scope.
void* next_definition(const char* name) {
  if (void* const next = plain_dlsym(RTLD_NEXT, name)) return next;
  void* const library = loaded_driver();
  return library != nullptr ? plain_dlsym(library, name) : nullptr;
}

void* next_definition_or_load(const char* name) {
  if (void* const next = next_definition(name)) return next;
  return ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr ? next_definition(name) : nullptr;
}

std::uint64_t buffer_id_at(const void* address) {
  unsigned long long id = 0;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* value = &id;
  driver().pointer_attributes(1, &name, &value, detail::address_of(address));
  return id;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().get_context(&context);
  return context;
}

// For the legacy stream, this fails harmlessly while a blocking stream is being captured.
bool is_captured(CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().is_capturing(stream, &capture) != CUDA_SUCCESS ||
         capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

// By an event, which follows the default streams as a copy does. A synchronisation does not.
CUresult wait_for_stream(CUstream stream, std::optional<double> patience) {
  const relaxed_capture relaxed;
  unsigned flags = 0;
  driver().context_flags(&flags);
  const bool sleeping = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  CUevent marker = nullptr;
  CUresult status = driver().create_event(
      &marker, CU_EVENT_DISABLE_TIMING | (sleeping ? CU_EVENT_BLOCKING_SYNC : 0));
  if (status != CUDA_SUCCESS) return patience ? status : driver().synchronize_stream(stream);
  status = driver().record_event(marker, stream);
  if (status == CUDA_SUCCESS && !patience) status = driver().synchronize_event(marker);
  if (status == CUDA_SUCCESS && patience) {
    const detail::stopwatch clock;
    do {
      status = driver().query_event(marker);
    } while (status == CUDA_ERROR_NOT_READY && clock.seconds() < *patience);
  }
  driver().destroy_event(marker);
  return status;
}

bool is_mapped(const std::byte* data, std::size_t bytes) {
  const address_range range = address_range::of(detail::address_of(data), bytes);
  if (data == nullptr || range.end == detail::too_large) return false;
  return ::msync(range.pages().data(), range.pages().bytes(), MS_ASYNC) == 0 || errno != ENOMEM;
}

}  // namespace xferkit::preload

namespace xferkit::detail {

void* find_in_driver(const char* name) {
  using query = CUresult (*)(const char*, void**, int, cuuint64_t, CUdriverProcAddressQueryResult*);
  static const auto ask = []() -> query {
    void* const library = preload::loaded_driver();
    if (library == nullptr) return nullptr;
    return reinterpret_cast<query>(preload::plain_dlsym(library, "cuGetProcAddress_v2"));
  }();
  void* found = nullptr;
  if (ask != nullptr) ask(name, &found, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  return found;
}

void throw_cuda_error(int number, const char* call) {
  error_details details;
  details.cuda_status = number;
  throw error(number == CUDA_ERROR_OUT_OF_MEMORY ? errc::out_of_memory : errc::device_failure,
              std::string(call) + " failed", details);
}

// The program's runtime never learns of this library's calls.
void clear_pending_error() noexcept {}

}  // namespace xferkit::detail
