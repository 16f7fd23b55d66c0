#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace xferkit::microbench {

struct timing {
  std::string group;
  std::string method;
  std::size_t size;
  double seconds;
};

/// A stretch of sizes over which one method is the best of its group.
struct lead {
  std::string group;
  std::string method;
  std::size_t first_size;
  std::size_t last_size;
};

/// A method within this factor of the fastest counts as being as good.
inline constexpr double tie_factor = 1.05;

/// Of methods that tie, the plainest leads; of equally plain ones, the one that lasts longest.
/// Repeated timings count by their median. Groups keep their order; one with a single method is
/// left out.
[[nodiscard]] std::vector<lead> find_leads(const std::vector<timing>& timings);

/// Prints nothing if there are no leads.
void print_leads(std::ostream& stream, const std::vector<lead>& leads);

}  // namespace xferkit::microbench
