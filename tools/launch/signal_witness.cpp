#include "launch/signal_witness.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>

#include "util/file_descriptor.hpp"
#include "util/process.hpp"

namespace xferkit::launch {
namespace {

/// The command's question, which comes back with the answer.
struct inquiry {
  int number = 0;
  int signal = 0;
  pid_t sender = 0;
  int seen = 0;
};

struct sighting {
  int signal;
  pid_t sender;
  detail::stopwatch age;
};

// An older sighting is of a signal that the command did not get.
constexpr double longest_memory_seconds = 1;

/// Makes `pkill` choose this process with the program, and not with the command alone.
void drop_commands_name(const std::vector<std::string>& program) {
  ::prctl(PR_SET_NAME, "signal-witness");
  std::ifstream file("/proc/self/cmdline");
  const std::size_t all = std::string(std::istreambuf_iterator<char>(file), {}).size();
  std::size_t kept = 0;
  for (const std::string& word : program) kept += word.size() + 1;
  if (kept < all) std::memset(program_invocation_name, ' ', all - kept);
}

/// Returns when the command has ended.
void bear_witness(int socket) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  const int signals = detail::check_errno(::signalfd(-1, &all, SFD_NONBLOCK));
  std::vector<sighting> sightings;
  for (;;) {
    std::array<pollfd, 2> sources{{{signals, POLLIN, 0}, {socket, POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
    const auto is_old = [](const sighting& each) {
      return each.age.seconds() > longest_memory_seconds;
    };
    sightings.erase(sightings.begin(),
                    std::find_if_not(sightings.begin(), sightings.end(), is_old));
    for (signalfd_siginfo got{}; ::read(signals, &got, sizeof got) > 0;) {
      sightings.push_back({static_cast<int>(got.ssi_signo), static_cast<pid_t>(got.ssi_pid), {}});
    }
    if (sources[1].revents == 0) continue;

    inquiry asked;
    if (::recv(socket, &asked, sizeof asked, 0) <= 0) return;
    const auto found = std::find_if(sightings.begin(), sightings.end(), [&](const sighting& each) {
      return each.signal == asked.signal && each.sender == asked.sender;
    });
    if (found != sightings.end()) {
      asked.seen = 1;
      sightings.erase(found);
    }
    ::send(socket, &asked, sizeof asked, MSG_NOSIGNAL);
  }
}

}  // namespace

signal_witness::signal_witness(const std::vector<std::string>& program) : group_(::getpgrp()) {
  std::array<int, 2> ends{};
  detail::check_errno(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()));
  process_ = detail::check_errno(::fork());
  if (process_ == 0) {
    ::close(ends[0]);
    try {
      drop_commands_name(program);
      bear_witness(ends[1]);
    } catch (...) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  ::close(ends[1]);
  socket_ = ends[0];
  const timeval patience{1, 0};  // For a witness that somebody has stopped.
  ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

signal_witness::~signal_witness() {
  ::close(socket_);
  ::kill(process_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(process_, nullptr, 0));
}

bool signal_witness::stand_beside(pid_t program) {
  const pid_t group = ::getpgid(program);
  if (group == group_) return true;
  group_ = group;
  // A group in another session cannot be joined, but the command's can still be left.
  if (::setpgid(process_, group) != 0) ::setpgid(process_, process_);
  return false;
}

bool signal_witness::saw(const siginfo_t& received) {
  const inquiry asked{++questions_, received.si_signo, received.si_pid};
  ::send(socket_, &asked, sizeof asked, MSG_NOSIGNAL | MSG_DONTWAIT);
  for (inquiry answer; TEMP_FAILURE_RETRY(::recv(socket_, &answer, sizeof answer, 0)) > 0;) {
    if (answer.number == asked.number) return answer.seen != 0;
  }
  return false;
}

}  // namespace xferkit::launch
