#include "support/stand_in_state.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>

namespace xferkit::test {
namespace {

double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void* map_state_file(const char* path, int flags) {
  const int file = ::open(path, O_RDWR | O_CLOEXEC | flags, 0600);
  if (file < 0) return nullptr;
  void* memory = MAP_FAILED;
  if (::ftruncate(file, sizeof(stand_in_state)) == 0) {
    memory = ::mmap(nullptr, sizeof(stand_in_state), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  ::close(file);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace

stand_in_state::stand_in_state() : start_seconds_(monotonic_seconds()) {
  // Robust, because tests kill processes that may hold it.
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);

  // No real card has such a UUID, and neither has a test that runs at the same time.
  static unsigned serial = 0;
  for (stand_in_card& each : cards_) {
    std::snprintf(each.uuid.data(), each.uuid.size(), "GPU-%08x-%04x-57a2-0000-000000000000",
                  static_cast<unsigned>(::getpid()), ++serial % 0x10000);
  }
}

stand_in_state* stand_in_state::create(const std::string& path) {
  void* memory = map_state_file(path.c_str(), O_CREAT | O_EXCL);
  return memory == nullptr ? nullptr : new (memory) stand_in_state;
}

stand_in_state* stand_in_state::from_environment() {
  const char* path = std::getenv(stand_in_state_variable);
  return path == nullptr ? nullptr : static_cast<stand_in_state*>(map_state_file(path, 0));
}

void stand_in_state::with_card(std::size_t index, const std::function<void(stand_in_card&)>& use) {
  if (pthread_mutex_lock(&mutex_) == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> held(&mutex_,
                                                                         pthread_mutex_unlock);
  stand_in_card& chosen = cards_.at(index);
  chosen.advance_to(monotonic_seconds() - start_seconds_);
  use(chosen);
}

stand_in_card stand_in_state::card(std::size_t index) {
  stand_in_card copy;
  with_card(index, [&copy](const stand_in_card& now) { copy = now; });
  return copy;
}

}  // namespace xferkit::test
