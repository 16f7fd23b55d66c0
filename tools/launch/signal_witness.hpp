#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace xferkit::launch {

/// Tells whether a signal that reached the command has also reached the program. A signal does not
/// say to whom it was sent, so an idle process stands beside the program: in its process group and
/// its cgroup, and with its arguments. What is sent to any of these reaches that process too.
class signal_witness {
 public:
  /// Forks, so make it before any thread has started. `program` must end this process's arguments.
  explicit signal_witness(const std::vector<std::string>& program);
  signal_witness(const signal_witness&) = delete;
  signal_witness& operator=(const signal_witness&) = delete;
  ~signal_witness();

  /// Joins the program's process group. True if the witness was in it already.
  bool stand_beside(pid_t program);

  /// Whether the witness has just had this signal from this sender. Each sighting is told once.
  [[nodiscard]] bool saw(const siginfo_t& received);

 private:
  int socket_ = -1;
  pid_t process_ = -1;
  pid_t group_;
  int questions_ = 0;
};

}  // namespace xferkit::launch
