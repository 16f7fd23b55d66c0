#include <catch2/catch_test_macros.hpp>

#include <map>

#include "preload/way_chooser.hpp"

namespace xferkit::test {
namespace {

using preload::way;

/// Makes copies at these rates, in GB/s, and gives their mean rate.
double mean_rate(preload::way_chooser& chooser, const std::map<way, double>& rates, int copies,
                 bool interrupted = false) {
  double seconds = 0;
  for (int i = 0; i < copies; ++i) {
    const way taken = chooser.choose(true).way;
    seconds += 1 / rates.at(taken);
    chooser.record(taken, 1e-9 / rates.at(taken), interrupted);
  }
  return copies / seconds;
}

TEST_CASE("comparing costs little, and the OpenMP team is not started without need") {
  preload::way_chooser chooser;
  CHECK(mean_rate(chooser, {{way::own_threads, 40}, {way::driver, 6}}, 2000) > 0.97 * 40);
}

TEST_CASE("a faster driver is found, even one beyond the guess") {
  preload::way_chooser chooser;
  const std::map<way, double> rates{
      {way::own_threads, 40}, {way::openmp_team, 40}, {way::driver, 200}};
  CHECK(mean_rate(chooser, rates, 4000) > 0.94 * 200);
}

TEST_CASE("the OpenMP team takes over where its threads are in the way") {
  preload::way_chooser chooser;
  const std::map<way, double> rates{
      {way::own_threads, 5}, {way::openmp_team, 40}, {way::driver, 6}};
  CHECK(mean_rate(chooser, rates, 2000, true) > 0.94 * 40);
}

TEST_CASE("the choice follows a host that becomes busy, and free again") {
  const std::map<way, double> free{
      {way::own_threads, 40}, {way::openmp_team, 40}, {way::driver, 6}};
  const std::map<way, double> busy{{way::own_threads, 2}, {way::openmp_team, 2}, {way::driver, 6}};
  preload::way_chooser chooser;
  CHECK(mean_rate(chooser, free, 100) > 30);
  CHECK(mean_rate(chooser, busy, 2000) > 0.94 * 6);
  CHECK(mean_rate(chooser, free, 4000) > 30);
}

}  // namespace
}  // namespace xferkit::test
