#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <optional>

#include "preload/address_range.hpp"
#include "preload/counters.hpp"

namespace xferkit::preload {

/// Learns from the kernel where memory has got other pages: by `munmap`, `mmap`, `mremap`, `brk` or
/// `madvise`. It uses userfaultfd in write-protect mode with nothing protected, so no access ever
/// faults. A thread reads the news until the process ends, so this is never destroyed. Calls must
/// not overlap.
class page_watch {
 public:
  /// Watches these pages from now on, or says why it cannot. The first call starts the thread.
  [[nodiscard]] std::optional<pin_obstacle> watch(address_range range);

  /// Whether the range is watched, and `take_changes` has every change that began before this call.
  [[nodiscard]] bool is_up_to_date(address_range range) const;

  /// Calls `note` with ranges that cover all that has changed since the last call.
  template <class Note>
  void take_changes(Note note) {
    news& taken = swap_news();
    for (std::size_t i = 0; i < taken.count; ++i) note(taken.changed[i]);
    taken.count = 0;
  }

 private:
  struct news {
    std::array<address_range, 2048> changed;
    std::size_t count = 0;

    void add(address_range range);
  };

  [[nodiscard]] bool start();
  void listen();
  [[nodiscard]] news& swap_news();

  int file_ = -1;
  // A thread that unmaps watched memory waits for the listener. So the listener never allocates,
  // and nobody allocates or frees under this mutex.
  std::mutex mutex_;
  std::array<news, 2> news_{};
  std::size_t filling_ = 0;
};

}  // namespace xferkit::preload
