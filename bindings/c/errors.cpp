#include <cstdio>
#include <new>

#include "calls.hpp"

namespace xferkit::c {
namespace {

// No destructor, so that a call from `atexit` or from a thread's last moments can still fail.
thread_local xk_error last_error{"no call has failed on this thread", XK_OK};
thread_local char last_message[2048];

xk_status status_of(errc code) {
  switch (code) {
    case errc::invalid_argument: return XK_INVALID_ARGUMENT;
    case errc::no_device: return XK_NO_DEVICE;
    case errc::unsupported: return XK_UNSUPPORTED;
    case errc::out_of_memory: return XK_OUT_OF_MEMORY;
    case errc::device_failure: return XK_DEVICE_FAILURE;
    case errc::overflow: return XK_OVERFLOW;
    case errc::wrong_result: return XK_WRONG_RESULT;
    case errc::bad_file: return XK_BAD_FILE;
    case errc::peer_failure: break;
  }
  return XK_OTHER_FAILURE;
}

xk_status record(xk_status status, const char* message, int code = 0, bool sticky = false,
                 bool written = true) {
  std::snprintf(last_message, sizeof last_message, "%s", message);
  last_error = {last_message, status, code, sticky ? 1 : 0, written ? 1 : 0};
  return status;
}

}  // namespace

xk_status record_failure() noexcept {
  try {
    throw;
  } catch (const error& failure) {
    const error_details& details = failure.details();
    return record(status_of(failure.code()), failure.what(), details.cuda_status, details.sticky,
                  details.outputs_partly_written);
  } catch (const function_failure& failure) {
    return record(XK_FUNCTION_FAILED, failure.what(), failure.result());
  } catch (const std::bad_alloc&) {
    return record(XK_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& failure) {
    return record(XK_OTHER_FAILURE, failure.what());
  } catch (...) {
    return record(XK_OTHER_FAILURE, "a function of yours threw an exception");
  }
}

}  // namespace xferkit::c

const xk_error* xk_last_error() {
  return &xferkit::c::last_error;
}
