#include <catch2/catch_test_macros.hpp>

#include <sstream>

#include "targets/scoreboard.hpp"

namespace {

using namespace xferkit::targets;

/// The first row, with single spaces between its words.
std::string first_row(const scoreboard& board, bool judge = true) {
  std::stringstream text;
  board.print(text, judge);
  std::string row;
  std::getline(std::getline(text, row), row);
  std::istringstream words(row);
  row.clear();
  for (std::string next; words >> next;) row += (row.empty() ? "" : " ") + next;
  return row;
}

}  // namespace

TEST_CASE("a claim is judged by the case with the least margin") {
  scoreboard board;
  board.add({"copy", claim::bound::at_most, 1.30, "x"}, 1.2, "4 B");
  board.add({"copy", claim::bound::at_most, 1.05, "x"}, 1.0, "1 MiB");
  CHECK(first_row(board) == "copy 1.00x <= 1.05x met worst of 2: 1 MiB");
  board.add({"copy", claim::bound::at_most, 1.05, "x"}, 1.1, "2 MiB");
  CHECK(first_row(board) == "copy 1.10x <= 1.05x MISSED worst of 3: 2 MiB");
  CHECK(first_row(board, false) == "copy 1.10x <= 1.05x - worst of 3: 2 MiB");
}

TEST_CASE("a claim may be a lower bound, or about the mean") {
  scoreboard board;
  SECTION("lower bound") {
    for (const double share : {87, 95, 80})
      board.add({"rate", claim::bound::at_least, 88, "%"}, share);
    CHECK(first_row(board) == "rate 80.00% >= 88.00% MISSED 2 times worst of 3");
  }
  SECTION("mean") {
    const claim gap{"gap", claim::bound::at_most, 2, "%", claim::judged::by_mean};
    for (const double percent : {0, 3}) board.add(gap, percent);
    CHECK(first_row(board) == "gap 1.50% <= 2.00% met mean of 2");
  }
}
