// The entry point of every test program. Catch2's own exit status depends on its version, and in
// some "four assertions failed" and "everything was skipped" are the same number.

#include <catch2/catch_session.hpp>
#include <catch2/catch_totals.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include <unistd.h>

#include <cstdlib>

namespace {

constexpr int exit_skipped = 77;

const pid_t first_process = ::getpid();

class skip_listener : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void testRunEnded(const Catch::TestRunStats& stats) override {
    const Catch::Counts& cases = stats.totals.testCases;
    all_skipped = cases.skipped > 0 && cases.skipped == cases.total();
  }

  static inline bool all_skipped = false;
};

}  // namespace

CATCH_REGISTER_LISTENER(skip_listener)

// LeakSanitizer asks this. A forked child has the memory of its parent's threads, but not the
// threads. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __lsan_is_turned_off() {
  return ::getpid() != first_process ? 1 : 0;
}

int main(int argc, char** argv) {
  const int status = Catch::Session().run(argc, argv);
  if (skip_listener::all_skipped) return exit_skipped;
  return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
