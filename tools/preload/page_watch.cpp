#include "preload/page_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include "platform/threads.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

// From Linux 5.11, whose headers the build may lack. With this flag, no privilege is needed.
constexpr int user_mode_only = 1;
struct protection_request {
  uffdio_range range;
  std::uint64_t mode;
};
constexpr unsigned long set_protection = _IOWR(UFFDIO, 0x06, protection_request);

/// The whole mappings that hold a range, if all are private, anonymous and writable. Others can
/// lose their pages through a file, unseen.
std::optional<address_range> private_mappings_around(address_range range) {
  std::ifstream maps("/proc/self/maps");
  address_range found{range.first, range.first};
  for (std::string line; found.end < range.end && std::getline(maps, line);) {
    address_range mapping;
    std::array<char, 5> access{};
    std::uintmax_t inode = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote it.
    if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %ju", &mapping.first,
                    &mapping.end, access.data(), &inode) != 4 ||
        mapping.end <= found.end) {
      continue;
    }
    if (mapping.first > found.end || inode != 0 || access[1] != 'w' || access[3] != 'p') break;
    found = {std::min(found.first, mapping.first), mapping.end};
  }
  return found.contains(range) ? std::optional(found) : std::nullopt;
}

}  // namespace

void page_watch::news::add(address_range range) {
  if (count != 0 && changed[count - 1].contains(range)) return;
  if (count < changed.size()) {
    changed[count++] = range;
    return;
  }
  address_range& last = changed.back();
  last = {std::min(last.first, range.first), std::max(last.end, range.end)};
}

bool page_watch::start() {
  file_ = static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | user_mode_only));
  if (file_ < 0) return false;
  uffdio_api wanted{};
  wanted.api = UFFD_API;
  wanted.features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP;
  try {
    if (::ioctl(file_, UFFDIO_API, &wanted) == 0) {
      detail::start_thread({}, [this] { listen(); }).detach();
      return true;
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): as if there were no watch.
  }
  ::close(std::exchange(file_, -1));
  return false;
}

void page_watch::listen() {
  for (pollfd source{file_, POLLIN, 0}; (source.revents & (POLLNVAL | POLLERR)) == 0;) {
    ::poll(&source, 1, -1);
    // Reading lets the other thread go on, so the news must be noted before anyone can ask.
    const std::lock_guard lock(mutex_);
    uffd_msg message{};
    if (::read(file_, &message, sizeof message) != sizeof message) continue;
    if (message.event == UFFD_EVENT_REMAP) {
      news_[filling_].add(address_range::of(message.arg.remap.from, message.arg.remap.len));
      news_[filling_].add(address_range::of(message.arg.remap.to, message.arg.remap.len));
    } else {
      news_[filling_].add({message.arg.remove.start, message.arg.remove.end});
    }
  }
}

page_watch::news& page_watch::swap_news() {
  const std::lock_guard lock(mutex_);
  filling_ = 1 - filling_;
  return news_[1 - filling_];
}

// Watching a part would split the mapping, and the program's `mremap` of it would then fail.
std::optional<pin_obstacle> page_watch::watch(address_range range) {
  if (file_ < 0 && !start()) return pin_obstacle::no_watch;
  const std::optional<address_range> whole = private_mappings_around(range);
  if (!whole) return pin_obstacle::not_private;
  uffdio_register request{};
  request.range = {whole->first, whole->bytes()};
  request.mode = UFFDIO_REGISTER_MODE_WP;
  if (::ioctl(file_, UFFDIO_REGISTER, &request) == 0) return std::nullopt;
  return errno == EBUSY ? pin_obstacle::other_watcher : pin_obstacle::no_watch;
}

// The kernel refuses this empty request from the moment that a change begins until its news has
// been read. Another thread can reuse the addresses before that.
bool page_watch::is_up_to_date(address_range range) const {
  constexpr double patience_seconds = 2e-3;
  const address_range page = address_range::of(range.first, 1).pages();
  protection_request nothing{{page.first, page.bytes()}, 0};
  for (const detail::stopwatch clock; ::ioctl(file_, set_protection, &nothing) != 0;) {
    if (errno != EAGAIN || clock.seconds() > patience_seconds) return false;
    ::sched_yield();
  }
  return true;
}

}  // namespace xferkit::preload
