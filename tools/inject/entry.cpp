// The library that CUDA_INJECTION64_PATH names. It is a guest in someone else's program: it prints
// nothing, and whatever goes wrong only leaves a note in the counters.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "inject/copies.hpp"
#include "inject/launches.hpp"

namespace xferkit::power {
namespace {

/// A process may outlive the command, and the path may then lead to some other file.
shared_counters* map_counters() {
  const char* path = std::getenv(counters_variable);
  struct stat about {};
  if (path == nullptr || ::stat(path, &about) != 0 || !S_ISREG(about.st_mode) ||
      about.st_size != sizeof(shared_counters)) {
    return nullptr;
  }
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory =
      ::mmap(nullptr, sizeof(shared_counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;

  auto* counters = static_cast<shared_counters*>(memory);
  if (counters->signature == shared_counters::expected_signature) return counters;
  ::munmap(memory, sizeof(shared_counters));
  return nullptr;
}

void attach() {
  shared_counters* counters = map_counters();
  if (counters == nullptr) return;
  const std::optional<cupti_functions> cupti = load_cupti();
  const std::optional<driver_functions> driver = load_driver();
  if (!cupti || !driver) {
    counters->note(cupti ? gap::cupti_refused : gap::no_cupti);
  } else if (count_launches(*cupti, *driver, *counters)) {
    ++counters->attached;
    count_copies(*cupti, *counters);
  }
}

}  // namespace
}  // namespace xferkit::power

/// The driver calls this as it starts. 1 lets it go on.
// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::atomic<bool> started{false};
  try {
    if (!started.exchange(true)) xferkit::power::attach();
  } catch (...) {
    // The program runs uncounted, which the command reports.
  }
  return 1;
}
