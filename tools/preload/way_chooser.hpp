#pragma once

#include <array>
#include <cstddef>

namespace xferkit::preload {

/// Who copies: the library's threads, the program's OpenMP team, or the driver.
enum class way { own_threads, openmp_team, driver };

/// Chooses the way for copies of one direction and about one size, from their own times. It takes
/// the fastest, and tries the others again so seldom that they cost a fiftieth of the time.
class way_chooser {
 public:
  struct choice {
    preload::way way;
    bool is_favourite;  ///< False if it is only being compared.
  };

  [[nodiscard]] choice choose(bool has_openmp_team);
  /// `interrupted`: a helper lost its CPU during the copy.
  void record(way taken, double seconds_per_byte, bool interrupted);

 private:
  struct history {
    double cost = 0;  ///< Seconds a byte; 0 until it has been measured.
    std::size_t copies_since = 0;
    std::size_t trials = 0;
  };

  [[nodiscard]] history& of(way which) { return ways_[static_cast<std::size_t>(which)]; }
  [[nodiscard]] double handicapped_cost(way which);
  [[nodiscard]] bool is_due(way which, way favourite);

  std::array<history, 3> ways_{};
  bool crowded_ = false;
};

}  // namespace xferkit::preload
