#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace xferkit::targets {

/// Something that the library promises, as a bound on a measured value.
struct claim {
  enum class bound { at_least, at_most };
  enum class judged { by_worst, by_mean };

  std::string text;
  bound is;
  double limit;
  std::string unit;
  judged how = judged::by_worst;
};

/// The closing table: one row for each claim's text, however many cases were measured.
class scoreboard {
 public:
  /// The limit may differ from case to case; the worst case is the one with the least margin.
  void add(const claim& promised, double value, std::string where = {});
  /// Without `judge`, no row says whether its target was met.
  void print(std::ostream& stream, bool judge) const;

 private:
  struct score {
    double value;
    double limit;
    std::string where;
  };
  struct row {
    claim promised;
    std::vector<score> scores;

    [[nodiscard]] double margin(const score& of) const;
    [[nodiscard]] std::vector<std::string> cells(bool judge) const;
  };

  std::vector<row> rows_;
};

}  // namespace xferkit::targets
