#pragma once

#include <vector>

#include "memory/scratch_source.hpp"
#include "run/run_state.hpp"

namespace xferkit::detail {

/// Calls a function on the buffers where they live: a `.cpu` function's share of a job, or a
/// contender. One for each thread that does so.
class host_caller final : private scratch_source {
 public:
  /// Takes chunks until none is left. Without `device_scratch`, scratch memory is the host's.
  /// `number` tells the run's callers apart.
  void take_chunks(run_state& run, std::size_t number, chunk_function& function,
                   stream_t stream = nullptr, scratch_source* device_scratch = nullptr);

 private:
  void* take(std::size_t count, std::size_t element_size) override;
  void prepare_arguments(run_state& run, std::size_t set, const chunk& part);
  void deliver(run_state& run, const chunk& part);

  std::vector<argument> arguments_;
  std::vector<unsigned long long> counters_;
  std::vector<aligned_bytes>
      copies_;  ///< Of views, and of results that might not fit their target.
  std::vector<aligned_bytes> scratch_;
  std::size_t scratch_taken_ = 0;
};

}  // namespace xferkit::detail
