#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace xferkit::launch {

/// In a watched program: the command's counters, whose path is in this variable, or null. On
/// another node, or once the command has ended, the path may name any other file.
template <class Counters>
[[nodiscard]] Counters* map_counters(const char* variable) noexcept {
  const char* path = std::getenv(variable);
  struct stat facts {};
  if (path == nullptr || ::stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_size != sizeof(Counters)) {
    return nullptr;
  }
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory = ::mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;

  auto* counters = static_cast<Counters*>(memory);
  if (counters->signature == Counters::expected_signature) return counters;
  ::munmap(memory, sizeof(Counters));
  return nullptr;
}

}  // namespace xferkit::launch
