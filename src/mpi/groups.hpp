#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace xferkit::detail {

/// What a rank brings to a collective `tune`.
struct introduction {
  std::size_t bytes = 0;  ///< That travel in one run of its job.
  std::string hardware;
  std::string request;  ///< The job's name, and the options that shape the search.

  [[nodiscard]] std::string text() const;
  [[nodiscard]] static introduction parse(const std::string& text);
};

/// A rank's place among those that tune together.
struct seat {
  int group = 0;  ///< The lowest rank with the same hardware.
  /// The group's rank with the largest job. It proposes the plans, since it sets the time.
  int leader = 0;
};

/// Throws `errc::invalid_argument`, whatever `rank` is, if the requests differ.
[[nodiscard]] seat seat_of(int rank, const std::vector<introduction>& everyone);

}  // namespace xferkit::detail
