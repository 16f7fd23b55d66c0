#pragma once

#include <vector>

#include "memory/spilling_scratch.hpp"
#include "run/run_state.hpp"

namespace xferkit::detail {

/// Calls the job's function for the device, and learns how much scratch memory it asks for.
void call_function(const bound_job& job, const backend& device, const chunk& part,
                   const argument* arguments, spilling_scratch& source);

/// One call of a job's device function.
class function_call final : public kernel_call {
 public:
  function_call(const backend& device, spilling_scratch& temporaries, run_state& run)
      : device_(&device), scratch_(&temporaries), run_(&run) {}

  /// Names the chunk, and makes room for one argument for each buffer.
  void assign(chunk next);

  void invoke() override;
  [[nodiscard]] std::function<void()> detached() override;

  chunk part;
  std::vector<argument> arguments;

 private:
  const backend* device_;
  spilling_scratch* scratch_;
  run_state* run_;
};

}  // namespace xferkit::detail
