#include "power/child_process.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "power/launch.hpp"
#include "util/file_descriptor.hpp"

namespace xferkit::power {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

bool signal_is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void raise_unblocked(int signal) {
  sigset_t only;
  sigset_t before;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, &before);
  ::raise(signal);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

/// A terminal signals the whole process group, except that its hang-up goes to the session leader.
bool meant_for_program(const siginfo_t& received) {
  if (received.si_code == SI_KERNEL) {
    return received.si_signo == SIGALRM ||
           (received.si_signo == SIGHUP && ::getsid(0) == ::getpid());
  }
  return received.si_pid != ::getpid();  // Not the SIGPIPE of this process's own write.
}

}  // namespace

child_process::child_process() {
  std::signal(SIGCHLD, SIG_DFL);  // Ignoring it would discard the program's status.
  sigemptyset(&watched_);
  const auto watch = [this](int signal) {
    if (!signal_is_ignored(signal)) sigaddset(&watched_, signal);
  };
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGPIPE, SIGTSTP, SIGCONT, SIGWINCH, SIGABRT, SIGXCPU, SIGURG}) {
    watch(signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) watch(signal);
  ::pthread_sigmask(SIG_BLOCK, &watched_, &original_mask_);
}

void child_process::start(std::vector<std::string> arguments,
                          std::vector<std::string> environment) {
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &original_mask_);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int failure =
      ::posix_spawnp(&process_, argv[0], nullptr, &attributes, argv.data(), envp.data());
  ::posix_spawnattr_destroy(&attributes);
  if (failure != 0) throw start_failure({failure, std::generic_category()});
}

child_process::event child_process::wait() {
  const timespec patience{0, 50'000'000};
  siginfo_t received{};
  const int signal = ::sigtimedwait(&watched_, &received, &patience);

  int status = 0;
  if (detail::check_errno(::waitpid(process_, &status, WNOHANG)) == process_) {
    outcome_ = WIFSIGNALED(status) ? ending{128 + WTERMSIG(status), WTERMSIG(status)}
                                   : ending{WEXITSTATUS(status), 0};
    return event::ended;
  }
  if (signal < 0 || signal == SIGCHLD) return event::none;
  if (meant_for_program(received)) ::kill(process_, signal);
  if (signal == SIGTSTP) return event::suspending;
  const bool ends = signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
  return ends ? event::interrupted : event::none;
}

void child_process::suspend_self() {
  raise_unblocked(SIGTSTP);
}

int imitate(ending outcome) {
  if (outcome.signal != 0) {
    ::prctl(PR_SET_DUMPABLE, 0);  // A core file of xferkit could replace the program's.
    std::signal(outcome.signal, SIG_DFL);
    raise_unblocked(outcome.signal);
  }
  return outcome.status;
}

}  // namespace xferkit::power
