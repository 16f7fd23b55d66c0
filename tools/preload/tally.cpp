#include "preload/tally.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace xferkit::preload {
namespace {

// On another node, or once the command has ended, the path may name any other file.
shared_counters* map_counters() noexcept {
  const char* path = std::getenv(counters_variable);
  struct stat facts {};
  if (path == nullptr || ::stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_size != sizeof(shared_counters)) {
    return nullptr;
  }
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory =
      ::mmap(nullptr, sizeof(shared_counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;
  auto* counters = static_cast<shared_counters*>(memory);
  if (counters->signature != shared_counters::expected_signature) {
    ::munmap(memory, sizeof(shared_counters));
    return nullptr;
  }
  ++counters->processes;
  return counters;
}

}  // namespace

shared_counters* watching_counters() noexcept {
  static shared_counters* const counters = map_counters();
  return counters;
}

void add_copy(copy_counters& total, std::size_t bytes, double seconds) noexcept {
  total.count.fetch_add(1, std::memory_order_relaxed);
  total.bytes.fetch_add(bytes, std::memory_order_relaxed);
  total.nanoseconds.fetch_add(static_cast<std::uint64_t>(seconds * 1e9), std::memory_order_relaxed);
}

}  // namespace xferkit::preload
