#pragma once

#include <xferkit/export.hpp>

#include <memory>
#include <stdexcept>
#include <string>

namespace xferkit {

/// The kinds of failure that a caller may want to tell apart.
enum class errc {
  invalid_argument,  ///< A declaration, plan, option or variable is wrong. Nothing has run.
  no_device,         ///< There is no such GPU, or no driver.
  unsupported,       ///< The device or the job's declarations rule the plan out. Nothing has run.
  out_of_memory,     ///< A budget refused an allocation, or the allocation failed.
  device_failure,    ///< A CUDA call or a kernel failed.
  overflow,          ///< An `append` target is too small.
  wrong_result,      ///< `tune` found that the function breaks its declarations under every plan.
  bad_file,          ///< A file cannot be read or written.
  peer_failure,      ///< Another process of a collective call failed.
};

/// Where an error arose and what it left behind. Fields that do not apply are empty.
struct error_details {
  int cuda_status = 0;  ///< A `cudaError_t`.
  std::string job;
  std::string buffer;
  std::string plan;
  bool sticky = false;                  ///< CUDA is unusable until the process ends.
  bool outputs_partly_written = false;  ///< If false, the job's buffers are as they were.
};

/// The only exception that xferkit raises itself. `what()` gives the cause with all its details.
class XFERKIT_EXPORT error : public std::runtime_error {
 public:
  error(errc code, const std::string& cause, error_details details = {});

  [[nodiscard]] errc code() const noexcept;
  /// The message without the job, buffer and plan.
  [[nodiscard]] const std::string& cause() const noexcept;
  [[nodiscard]] const error_details& details() const noexcept;

 private:
  struct state;
  std::shared_ptr<const state> state_;  // Shared, so that copying an exception cannot throw.
};

}  // namespace xferkit
