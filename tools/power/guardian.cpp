#include "power/guardian.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "power/governor.hpp"
#include "util/file_descriptor.hpp"

namespace xferkit::power {
namespace {

struct guard_order {
  std::array<char, detail::nvml_api::longest_text + 1> uuid{};
  unsigned milliwatts = 0;
};

template <class Message>
bool receive_message(int socket, Message& message) {
  return TEMP_FAILURE_RETRY(::recv(socket, &message, sizeof message, MSG_WAITALL)) ==
         static_cast<ssize_t>(sizeof message);
}

template <class Message>
bool send_message(int socket, const Message& message) {
  return TEMP_FAILURE_RETRY(::send(socket, &message, sizeof message, MSG_NOSIGNAL)) ==
         static_cast<ssize_t>(sizeof message);
}

void stand_guard(int socket) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  ::setsid();
  ::prctl(PR_SET_NAME, "power-guardian");  // So that `killall xferkit` spares it.

  guard_order order;
  if (!receive_message(socket, order)) return;
  const std::optional<detail::nvml_gpu> gpu = detail::nvml().find(order.uuid.data());
  if (!send_message(socket, gpu.has_value()) || !gpu) return;

  // Nothing more is sent: this returns when the kernel closes the other end.
  receive_message(socket, order.uuid.back());
  if (gpu->limit_milliwatts() == order.milliwatts) return;
  if (detail::restore_limit(*gpu, order.milliwatts) != detail::limit_change::done) {
    std::fprintf(stderr,
                 "xferkit: the power limit could not be restored; run: nvidia-smi -i %s -pl %g\n",
                 order.uuid.data(), order.milliwatts / 1000.0);
  }
}

}  // namespace

guardian::guardian() {
  std::array<int, 2> ends{};
  detail::check_errno(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  process_ = ::fork();
  if (process_ == 0) {
    ::close(ends[0]);
    try {
      stand_guard(ends[1]);
    } catch (...) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  // If the fork failed, `protect` finds nobody at the other end.
  ::close(ends[1]);
  socket_ = ends[0];
}

guardian::~guardian() {
  ::close(socket_);
  if (process_ > 0) TEMP_FAILURE_RETRY(::waitpid(process_, nullptr, 0));
}

bool guardian::protect(const std::string& uuid, unsigned milliwatts) const {
  guard_order order;
  uuid.copy(order.uuid.data(), order.uuid.size() - 1);
  order.milliwatts = milliwatts;
  bool ready = false;
  return send_message(socket_, order) && receive_message(socket_, ready) && ready;
}

}  // namespace xferkit::power
