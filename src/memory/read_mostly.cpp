#include "memory/read_mostly.hpp"

#include <algorithm>
#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

// CUDA says only whether all of a range has the advice, so each page is asked about.
void read_mostly_advice::give(const std::byte* data, std::size_t bytes) {
  constexpr std::size_t page_bytes = 4096;
  device_memory& memory = *device_.memory;
  if (bytes == 0 || memory.is_read_mostly(data, bytes)) return;
  std::vector<stretch> unadvised;
  for (const std::byte* page = data; page < data + bytes;) {
    const std::size_t length = std::min(page_bytes - address_of(page) % page_bytes,
                                        static_cast<std::size_t>(data + bytes - page));
    if (!memory.is_read_mostly(page, length)) {
      if (unadvised.empty() || unadvised.back().data + unadvised.back().bytes != page) {
        unadvised.push_back({page, 0});
      }
      unadvised.back().bytes += length;
    }
    page += length;
  }
  for (const stretch& each : unadvised) {
    memory.advise_read_mostly(each.data, each.bytes);
    given_.push_back(each);
  }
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
