#pragma once

#include <xferkit/context.hpp>
#include <xferkit/export.hpp>
#include <xferkit/job.hpp>

#include <functional>

namespace xferkit {

/// What `tuning_main` gives a program to hand its jobs to.
class XFERKIT_EXPORT tuning_session {
 public:
  tuning_session(const tuning_session&) = delete;
  tuning_session& operator=(const tuning_session&) = delete;
  virtual ~tuning_session() = default;

  /// The context that the flags chose, for allocators, kept buffers and policies of your own.
  [[nodiscard]] virtual context& device() = 0;

  /// Tunes the job now, unless the arguments leave it out, and prints its report. Its buffers stay
  /// as they were, and may be freed afterwards.
  virtual void tune(const any_job& work) = 0;

 protected:
  tuning_session() = default;
};

/// The whole `main` of a program that tunes your jobs, with the flags and the result file of
/// `xferkit tune`. Link the CMake target `xferkit::tuning`.
///
/// It calls `jobs` once the device is open, and turns exceptions into a message and an exit status:
/// 0 fine, 1 a check failed, 2 bad usage or input, 77 no GPU. It uses the host device only if
/// `--device host` asks for that.
[[nodiscard]] XFERKIT_EXPORT int tuning_main(int argc, const char* const* argv,
                                             const std::function<void(tuning_session&)>& jobs);

}  // namespace xferkit
