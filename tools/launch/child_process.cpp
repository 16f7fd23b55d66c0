#include "launch/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "launch/launch.hpp"
#include "util/file_descriptor.hpp"
#include "util/process.hpp"

namespace xferkit::launch {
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

// `timeout`, Slurm and systemd signal a job's processes one after another, within this time.
constexpr double volley_seconds = 0.05;

}  // namespace

child_process::child_process(std::vector<std::string> arguments)
    : arguments_(std::move(arguments)), witness_(arguments_) {
  ignored_children_ = signal_is_ignored(SIGCHLD);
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

// By `fork`, since only the child itself can ask to end with its parent.
void child_process::start(std::vector<std::string> environment) {
  const std::vector<char*> argv = null_terminated(arguments_);
  const std::vector<char*> envp = null_terminated(environment);
  std::array<int, 2> complaints{};
  detail::check_errno(::pipe2(complaints.data(), O_CLOEXEC));
  const pid_t parent = ::getpid();
  process_ = ::fork();
  int failure = process_ < 0 ? errno : 0;
  if (process_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    ::pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
    if (::getppid() == parent) ::execvpe(argv[0], argv.data(), envp.data());
    failure = errno;
    ::_exit(::write(complaints[1], &failure, sizeof failure) > 0 ? 1 : 2);
  }
  ::close(complaints[1]);
  if (TEMP_FAILURE_RETRY(::read(complaints[0], &failure, sizeof failure)) > 0) {
    ::waitpid(process_, nullptr, 0);
  }
  ::close(complaints[0]);
  if (failure != 0) throw start_failure({failure, std::generic_category()});
}

/// The next signal and those close behind it. As in the kernel, only real-time signals add up.
std::vector<siginfo_t> child_process::collect_signals() const {
  std::vector<siginfo_t> volley;
  detail::stopwatch clock;
  for (;;) {
    const double left = volley_seconds - clock.seconds();
    if (left <= 0) break;
    const timespec patience{0, static_cast<long>(left * 1e9)};
    siginfo_t received{};
    const int signal = ::sigtimedwait(&watched_, &received, &patience);
    if (signal == SIGCHLD && volley.empty()) break;
    // The last is the SIGPIPE of this process's own write.
    if (signal < 0 || signal == SIGCHLD || received.si_pid == ::getpid()) continue;
    if (volley.empty()) clock = {};
    const auto merges = [signal](const siginfo_t& earlier) {
      return earlier.si_signo == signal && signal < SIGRTMIN;
    };
    volley.erase(std::remove_if(volley.begin(), volley.end(), merges), volley.end());
    volley.push_back(received);
  }
  return volley;
}

child_process::event child_process::wait() {
  const std::vector<siginfo_t> volley = collect_signals();
  int status = 0;
  if (detail::check_errno(::waitpid(process_, &status, WNOHANG)) == process_) {
    outcome_ = WIFSIGNALED(status) ? ending{128 + WTERMSIG(status), WTERMSIG(status)}
                                   : ending{WEXITSTATUS(status), 0};
    return event::ended;
  }

  const bool witnessed = witness_.stand_beside(process_);
  bool suspending = false;
  bool interrupted = false;
  for (const siginfo_t& received : volley) {
    const int signal = received.si_signo;
    if (!witness_.saw(received) || !witnessed) ::kill(process_, signal);
    if (signal == SIGTSTP || signal == SIGCONT) suspending = signal == SIGTSTP;
    interrupted |= signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
  }
  if (interrupted) return event::interrupted;
  return suspending ? event::suspending : event::none;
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

}  // namespace xferkit::launch
