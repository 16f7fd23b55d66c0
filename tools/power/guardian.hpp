#pragma once

#include <sys/types.h>

#include <string>

namespace xferkit::power {

/// A process that restores a power limit once this one has ended, however it ends. It is in a
/// session of its own, out of reach of the terminal and of signals to the process group.
class guardian {
 public:
  /// Forks, so make it before any thread, CUDA or NVML has started.
  guardian();
  guardian(const guardian&) = delete;
  guardian& operator=(const guardian&) = delete;
  /// Waits while the guardian checks the limit.
  ~guardian();

  /// Call it once, before the limit is changed. False if the guardian cannot answer for the card.
  [[nodiscard]] bool protect(const std::string& uuid, unsigned milliwatts) const;

 private:
  int socket_ = -1;
  pid_t process_ = -1;
};

}  // namespace xferkit::power
