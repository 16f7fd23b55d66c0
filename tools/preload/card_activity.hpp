#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <shared_mutex>

namespace xferkit::preload {

/// Follows the program's launches, to find moments at which no kernel is queued or running.
class card_activity {
 public:
  template <class Launch>
  CUresult launch(CUcontext context, Launch call) {
    const std::shared_lock open(gate_);
    CUcontext known = nullptr;
    if (!context_.compare_exchange_strong(known, context) && known != context) {
      has_many_contexts_ = true;
    }
    const CUresult result = call();
    ++launches_;
    return result;
  }

  void note_new_stream() { has_streams_ = true; }
  /// Without them, a wait for the legacy stream is one for all of a context's work.
  [[nodiscard]] bool has_streams() const { return has_streams_; }

  /// Read it before a wait for all of a context's work.
  [[nodiscard]] std::uint64_t launches() const { return launches_; }

  /// After that wait: does the work if no kernel can have been launched since, and holds launches
  /// back meanwhile.
  template <class Work>
  void if_still_idle(CUcontext awaited, std::uint64_t launches_before, Work work) {
    const std::unique_lock closed(gate_, std::try_to_lock);
    if (closed && launches_ == launches_before && !has_many_contexts_ &&
        (context_ == nullptr || context_ == awaited)) {
      work();
    }
  }

 private:
  std::shared_mutex gate_;
  std::atomic<std::uint64_t> launches_{0};
  std::atomic<CUcontext> context_{nullptr};
  std::atomic<bool> has_many_contexts_{false};
  std::atomic<bool> has_streams_{false};
};

}  // namespace xferkit::preload
