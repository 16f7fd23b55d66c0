#pragma once

#include <cuda.h>

#include <cstddef>

#include "preload/counters.hpp"

namespace xferkit::preload {

/// Times a copy on its stream, where a queued one takes far longer than its call. It never waits,
/// and a failure only loses the time.
class transfer_timer {
 public:
  /// Before the copy. The stream must not be in a capture.
  explicit transfer_timer(CUstream stream) noexcept;
  transfer_timer(const transfer_timer&) = delete;
  transfer_timer& operator=(const transfer_timer&) = delete;
  /// Also hands in the times of this context's earlier copies that have ended.
  ~transfer_timer();

  /// After the copy.
  void stop() noexcept;
  /// Has the time added to this total, once it is known.
  void report_to(copy_counters& total, std::size_t bytes);

  struct timing {
    unsigned long long context_id = 0;
    CUevent start = nullptr;
    CUevent end = nullptr;
    copy_counters* total = nullptr;
    std::size_t bytes = 0;
  };

 private:
  CUstream stream_;
  timing timing_;
};

}  // namespace xferkit::preload
