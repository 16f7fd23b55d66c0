#include "mpi/groups.hpp"

#include <xferkit/error.hpp>

#include "util/units.hpp"

namespace xferkit::detail {

std::string introduction::text() const {
  return std::to_string(bytes) + '\0' + hardware + '\0' + request;
}

introduction introduction::parse(const std::string& text) {
  const std::size_t first = text.find('\0');
  const std::size_t second = text.find('\0', first + 1);
  return {parse_count(text.substr(0, first)), text.substr(first + 1, second - first - 1),
          text.substr(second + 1)};
}

seat seat_of(int rank, const std::vector<introduction>& everyone) {
  seat found{-1, -1};
  for (int other = 0; other < static_cast<int>(everyone.size()); ++other) {
    const introduction& theirs = everyone[other];
    if (theirs.request != everyone.front().request) {
      throw error(errc::invalid_argument, "the ranks must tune alike, but rank 0 asks for " +
                                              everyone.front().request + ", and rank " +
                                              std::to_string(other) + " for " + theirs.request);
    }
    if (theirs.hardware != everyone[rank].hardware) continue;
    if (found.group < 0) found = {other, other};
    if (theirs.bytes > everyone[found.leader].bytes) found.leader = other;
  }
  return found;
}

}  // namespace xferkit::detail
