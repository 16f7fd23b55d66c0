#include "harness/csv_reporter.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sstream>

#include "util/text.hpp"

TEST_CASE("CSV has a column for a counter that only later benchmarks have") {
  using Catch::Matchers::EndsWith;
  std::ostringstream text;
  xferkit::harness::csv_reporter reporter;
  reporter.SetOutputStream(&text);
  std::vector<benchmark::BenchmarkReporter::Run> runs(1);
  reporter.ReportRuns(runs);
  runs[0].counters = {{"link_GBps", 55}};
  reporter.ReportRuns(runs);
  runs[0].counters = {{"release_us", 7}};
  reporter.ReportRuns(runs);
  reporter.Finalize();

  const std::string csv = text.str();
  const auto lines = xferkit::detail::split(csv, '\n');
  REQUIRE(lines.size() >= 4);
  CHECK_THAT(std::string(lines[0]), EndsWith(R"(,"link_GBps","release_us")"));
  CHECK_THAT(std::string(lines[1]), EndsWith(",,"));
  CHECK_THAT(std::string(lines[2]), EndsWith(",55,"));
  CHECK_THAT(std::string(lines[3]), EndsWith(",,7"));
}
