// Stands in for a driver whose cleanup crashes in a forked child.

#include <pthread.h>
#include <unistd.h>

namespace {

const pid_t loader = ::getpid();

}  // namespace

// The linker names the first in DT_FINI, and lists the second in DT_FINI_ARRAY.
extern "C" [[gnu::visibility("default")]] void clean_up() {
  if (::getpid() != loader) ::_exit(1);
}

[[gnu::destructor]] static void clean_up_too() {
  clean_up();
}

extern "C" [[gnu::visibility("default")]] void use_on_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    ::pthread_key_create(&made, [](void*) { clean_up(); });
    return made;
  }();
  ::pthread_setspecific(key, &loader);
}
