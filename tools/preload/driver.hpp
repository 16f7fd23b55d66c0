#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "device/driver/driver.hpp"

namespace xferkit::preload {

// driver.cpp also gives the copy engine the driver's own functions, past every hook.
using detail::driver;

/// What a program would reach by this name without this library, or null. It loads nothing.
[[nodiscard]] void* next_definition(const char* name);

/// The same for a call that has been made, which may have been meant for a stub that loads the
/// driver on demand.
[[nodiscard]] void* next_definition_or_load(const char* name);

/// The driver's name for the allocation or registration at an address; 0 if there is none.
[[nodiscard]] std::uint64_t buffer_id_at(const void* address);
[[nodiscard]] CUcontext current_context();
/// Also true if the driver cannot say.
[[nodiscard]] bool is_captured(CUstream stream);
/// Waits for the stream's work and all that it follows. With a patience, in seconds, it gives
/// `CUDA_ERROR_NOT_READY` after that time.
[[nodiscard]] CUresult wait_for_stream(CUstream stream, std::optional<double> patience = {});
[[nodiscard]] bool is_mapped(const std::byte* data, std::size_t bytes);

/// Lets this thread allocate and wait while another captures a graph.
class relaxed_capture {
 public:
  relaxed_capture() { driver().exchange_capture_mode(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() { driver().exchange_capture_mode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace xferkit::preload
