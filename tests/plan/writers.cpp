#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "common.hpp"
#include "plan/decisions/decision_cache.hpp"
#include "util/file_descriptor.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;

constexpr int writer_count = 32;
constexpr int entries_each = 5;

/// How many entries each writer has finished, in memory that all processes share.
using progress_board = std::array<std::atomic<int>, writer_count>;

bool is_victim(int writer) {
  return writer % 4 == 0;
}

std::string writers_job(int writer) {
  return "writer " + std::to_string(writer);
}

detail::decision numbered_decision(int writer, int number) {
  detail::decision made;
  made.key.job = writers_job(writer);
  made.key.tag = std::to_string(number);
  made.plan = plan("pinned");
  return made;
}

/// Tunes once, then does nothing but store, so that a kill is likely to land within a write.
[[noreturn]] void be_writer(cache_case& shared, int writer, std::atomic<int>& finished) {
  ::alarm(300);
  try {
    shared.open().tune(shared.work(writers_job(writer)));
    const detail::decision_cache cache(shared.cache);
    for (int number = 0; number < entries_each || is_victim(writer); ++number) {
      cache.store(numbered_decision(writer, number));
      finished = number + 1;
      cache.store(numbered_decision(-1, 0));
      if (!cache.load(numbered_decision(-1, 0).key)) ::_exit(1);
    }
  } catch (...) {
    ::_exit(2);
  }
  ::_exit(0);
}

}  // namespace

TEST_CASE_METHOD(cache_case, "32 writers, some killed midway, lose no finished entry") {
  void* memory = ::mmap(nullptr, sizeof(progress_board), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  progress_board& finished = *new (memory) progress_board{};
  std::array<pid_t, writer_count> writers{};
  for (int i = 0; i < writer_count; ++i) {
    writers[i] = detail::check_errno(::fork());
    if (writers[i] == 0) be_writer(*this, i, finished[i]);
  }

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  for (int i = 0; i < writer_count; ++i) {
    if (!is_victim(i)) continue;
    while (finished[i] < 2 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    ::kill(writers[i], SIGKILL);
  }
  for (int i = 0; i < writer_count; ++i) {
    CHECK(exit_status_of(writers[i]) == (is_victim(i) ? 128 + SIGKILL : 0));
  }

  const detail::decision_cache stored(cache);
  context later = open();
  for (int i = 0; i < writer_count; ++i) {
    CAPTURE(i);
    CHECK(recalls(later, work(writers_job(i))));
    for (int number = 0; number < finished[i]; ++number) {
      REQUIRE(stored.load(numbered_decision(i, number).key));
    }
  }
  CHECK(stored.list().problems.empty());
  ::munmap(memory, sizeof(progress_board));
}
