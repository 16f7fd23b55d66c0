// Usage: signal_counter HOW
// Has SIGTERM sent as HOW says, and prints how often it arrived. Its parent must lead the group.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>

namespace {

volatile std::sig_atomic_t arrivals = 0;

void pause_for(int milliseconds) {
  for (int i = 0; i < milliseconds; ++i) ::usleep(1000);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  const pid_t command = ::getppid();
  if (::getpgrp() != command) return 2;
  std::signal(SIGTERM, [](int) { arrivals = arrivals + 1; });
  if (how == "left_group") ::setpgid(0, 0);
  if (how == "left_session") ::setsid();
  pause_for(100);

  if (how == "kill") {
    std::puts("started");
    std::fflush(stdout);
    ::kill(command, SIGKILL);
    pause_for(5000);
    std::puts("survived");
  } else if (how == "command") {
    ::kill(command, SIGTERM);
  } else if (how == "each") {
    ::kill(command, SIGTERM);
    const std::string id = std::to_string(command);
    std::ifstream children("/proc/" + id + "/task/" + id + "/children");
    if (!children) return 77;
    for (pid_t child = 0; children >> child;) ::kill(child, SIGTERM);
  } else {
    if (how == "timeout") ::kill(command, SIGTERM);
    ::kill(-command, SIGTERM);
  }
  for (int i = 0; i < 100 && arrivals == 0; ++i) pause_for(100);
  pause_for(300);
  std::printf("%d\n", static_cast<int>(arrivals));
}
