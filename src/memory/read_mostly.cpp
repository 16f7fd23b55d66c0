#include "memory/read_mostly.hpp"

#include <algorithm>
#include <utility>

namespace xferkit::detail {

// CUDA says only whether all of a range has the advice, so a sample of pages is asked about. An
// application that has advised any of them is left to do that itself.
void read_mostly_advice::give(const std::byte* data, std::size_t bytes) {
  constexpr std::size_t page_bytes = 4096;
  constexpr std::size_t most_looks = 256;
  device_memory& memory = *device_.memory;
  if (bytes == 0 || memory.is_read_mostly(data + bytes - 1, 1)) return;
  for (std::size_t at = 0; at < bytes; at += std::max(page_bytes, bytes / most_looks)) {
    if (memory.is_read_mostly(data + at, 1)) return;
  }
  memory.advise_read_mostly(data, bytes);
  given_.push_back({data, bytes});
}

// Without the advice only one copy of each page remains, and CUDA does not say which.
void read_mostly_advice::withdraw(bool bring_home) {
  if (given_.empty()) return;
  const std::vector<stretch> given = std::exchange(given_, {});
  for (const stretch& each : given) device_.memory->withdraw_read_mostly(each.data, each.bytes);
  if (!bring_home) return;
  for (const stretch& each : given)
    device_.queues->prefetch(queue::compute, each.data, each.bytes, false);
  device_.queues->synchronize(queue::compute);
}

}  // namespace xferkit::detail
