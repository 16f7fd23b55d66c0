#pragma once

#include <xferkit/schedule.hpp>

#include <optional>
#include <vector>

#include "device/backend.hpp"
#include "job/bound_job.hpp"
#include "memory/scratch.hpp"

namespace xferkit::detail {

/// The executor's short cut for a run with nothing to move: one chunk, with every buffer mapped or
/// on the device. Such a run can take ten microseconds, so working out a layout would show.
class in_place_launch final : private kernel_call {
 public:
  in_place_launch(const backend& device, scratch& temporaries)
      : device_(device), scratch_(temporaries) {}

  /// Gets ready for the run if it is of that kind, and says whether it is.
  [[nodiscard]] bool prepare(const bound_job& job, const schedule& planned);
  /// Calls the function, and blocks until its work has ended.
  void run();

 private:
  void invoke() override;

  const backend& device_;
  scratch& scratch_;
  std::optional<event> ended_;
  const bound_job* job_ = nullptr;
  std::vector<argument> arguments_;
};

}  // namespace xferkit::detail
