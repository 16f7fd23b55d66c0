#include "platform/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <array>
#include <csignal>
#include <future>
#include <utility>

namespace xferkit::detail {
namespace {

void set_affinity(pthread_t thread, const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  std::array<cpu_set_t, 8> mask{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  ::pthread_setaffinity_np(thread, sizeof mask, mask.data());
}

/// A new thread inherits its creator's mask.
class signals_blocked {
 public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void confine(std::thread& thread, const std::vector<int>& cpus) {
  set_affinity(thread.native_handle(), cpus);
}

void confine_this_thread(const std::vector<int>& cpus) {
  set_affinity(::pthread_self(), cpus);
}

// The creator moves the thread, which might otherwise wait for the creator's core in order to leave
// it. The thread waits for that: one that has ended would have the creator confined in its place.
std::thread start_thread(const std::vector<int>& cpus, std::function<void()> body) {
  const signals_blocked blocked;
  std::promise<void> placed;
  std::thread started([ready = placed.get_future(), work = std::move(body)] {
    ready.wait();
    work();
  });
  confine(started, cpus);
  placed.set_value();
  return started;
}

}  // namespace xferkit::detail
