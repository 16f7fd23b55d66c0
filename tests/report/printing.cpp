#include <catch2/catch_approx.hpp>

#include <iomanip>
#include <sstream>

#include "report/sample.hpp"
#include "support/errors.hpp"
#include "tune/explain/print.hpp"
#include "util/printable.hpp"
#include "util/statistics.hpp"
#include "util/text.hpp"

namespace xferkit::test {
namespace {

std::string printed(const report& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

TEST_CASE("The median is the middle value or the mean of the middle two") {
  CHECK(detail::median({}) == 0);
  CHECK(detail::median({3}) == 3);
  CHECK(detail::median({9, 1, 4}) == 4);
  CHECK(detail::median({9, 1, 4, 2}) == 3);
}

TEST_CASE("The spread ignores an outlier") {
  CHECK(detail::spread({}) == 0);
  CHECK(detail::spread({5}) == 0);
  CHECK(detail::spread({1, 2, 3, 4, 5}) == Catch::Approx(1.4826));
  CHECK(detail::spread({1, 2, 3, 4, 5000}) == Catch::Approx(1.4826));
}

TEST_CASE("The best candidate is the first one if it may win") {
  report value = sample_report();
  CHECK(&value.best() == value.candidates.data());
  value.candidates.front().status = status::unverified;
  CHECK(&value.best() == value.candidates.data());

  value.candidates = {{plan("pinned"), status::failed, "no memory", 0, {}, {}}};
  require_error(errc::unsupported, {"saxpy", "no plan won", "no memory"},
                [&] { return value.best(); });
  CHECK(contains(printed(value), "No plan won."));
  CHECK_THROWS_AS(report().best(), error);
}

TEST_CASE("The summary has a line for each report, and marks wrong results") {
  std::vector<report> reports(2);
  reports[0].job = "map";
  reports[0].tag = "f32";
  reports[0].bytes_in = 1 << 20;
  reports[0].baseline_seconds = 8e-3;
  reports[0].floor_seconds = 1e-3;
  reports[0].candidates = {{plan("pinned"), status::ok, "", 2e-3}};
  reports[1].job = "sum";
  reports[1].candidates = {{plan("pageable"), status::wrong}};
  CHECK(detail::summary_table(reports) ==
        "job         size  cudaMemcpy    tuned  speed-up    floor  best plan\n"
        "map [f32]  1 MiB     8.00 ms  2.00 ms     4.00x  1.00 ms  pinned\n"
        "sum            -           -        -         -        -  none (a plan gave wrong "
        "results)\n");
}

TEST_CASE("A report prints its ranking and limits and advice") {
  CHECK(printed(sample_report()) ==
        R"(saxpy [größe]: 5000000000 items, 64 MiB in, 32 MiB out, pageable memory
on Example GPU; cold caches; ranked by edp

   plan                     time  spread  GB/s     energy
1  pipelined:chunk=4MiB  2.00 ms    7.4%  50.3  500.00 mJ
2  pipelined:chunk=1MiB  3.00 ms          33.6
3  pageable              12.0 ms    0.0%   8.4     2.25 J
4  pinned (unverified)   20.0 ms           5.0

  unverified  pinned: the inputs are constant
  wrong       pipelined:chunk=64KiB: element 5 differs
  failed      zero_copy: out of pinned memory
  skipped     managed: over the managed budget

  kernel      500 us on resident data
  floor       1.60 ms; the winner reaches 80% of that speed
  baseline    12.0 ms by plain cudaMemcpy; the winner is 6.00x as fast
  first call  30.0 ms extra, once
  tuning      405 ms; against plain cudaMemcpy, it pays for itself after 41 runs
  throttled   2 samples set aside

  verdict     Bound by the host's copying.
  advice      Pinned memory would save 20%.
  note        These figures are made up.
)");
}

TEST_CASE("Unknown figures are left out") {
  report value;
  value.job = "stored";
  value.candidates = {{plan("pinned"), status::ok, "", 0, {}, {}}};
  CHECK(printed(value) == "stored\nwarm caches\n\n   plan\n1  pinned\n");
}

TEST_CASE("The host device's timings are labelled") {
  report value = sample_report();
  CHECK_FALSE(contains(printed(value), "not a GPU's"));
  value.backend = "host";
  CHECK(contains(printed(value), "on the host device: these are a CPU's timings, not a GPU's"));
}

TEST_CASE("A winner may beat the floor or fail to beat the baseline") {
  report value = sample_report();
  value.floor_seconds = 0.008;
  value.baseline_seconds = 0.002;
  CHECK(contains(printed(value), "8.00 ms; the winner is 4.00x as fast"));
  CHECK(contains(printed(value), "it saves no time"));
}

TEST_CASE("Tuning pays back against an untuned run, if one was timed") {
  report value = sample_report();
  value.untuned_seconds = 0.0025;
  CHECK(contains(printed(value), "2.50 ms by run without tune; the winner is 1.25x as fast"));
  CHECK(contains(printed(value), "against an untuned run, it pays for itself after 81"));
  value.untuned_seconds = value.best().median_seconds;
  CHECK(contains(printed(value), "it saves no time over an untuned run"));
}

TEST_CASE("A scaled time is marked wherever it stands") {
  report value = sample_report();
  for (candidate& each : value.candidates) {
    if (each.plan == plan("pageable")) each.scaled_from_items = 1000;
  }
  CHECK(contains(printed(value), "3  pageable (scaled)"));
  CHECK(contains(printed(value), "12.0 ms (scaled) by plain cudaMemcpy"));
}

TEST_CASE("Of many plans, each policy's best and each contender have a row") {
  report value = sample_report();
  value.candidates.insert(value.candidates.end(), 8, value.candidates[1]);
  value.candidates[1].plan = plan::parse("contender:name=old");
  value.candidates[2].plan = plan::parse("contender:name=new");
  CHECK(contains(printed(value), "2  contender:name=old"));
  CHECK(contains(printed(value), "3  contender:name=new"));
  CHECK_FALSE(contains(printed(value), "pipelined:chunk=1MiB"));
}

TEST_CASE("No line is wider than 100 columns") {
  report value = sample_report();
  value.job.assign(250, 'j');
  value.candidates[0].plan = plan("pipelined").with("routes", std::string(150, 'r'));
  value.candidates[0].median_seconds = 1e-300;
  value.candidates[2].median_seconds = 1e300;
  value.candidates[4].reason.assign(300, '\t');
  for (int i = 0; i < 60; ++i) value.verdict += " more words";
  for (int i = 0; i < 120; ++i) value.notes[0] += "語";

  const std::string text = printed(value);
  for (const std::string_view line : detail::split(text, '\n')) {
    CHECK(detail::printable(line) == line);  // No character was cut in two.
  }
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 100);
}

TEST_CASE("Control characters and broken UTF-8 are escaped") {
  report value = sample_report();
  value.job = "a\nb\x1b[2J";
  CHECK(contains(printed(value), R"(a\x0ab\x1b[2J)"));
  CHECK(detail::printable("é 語 😀") == "é 語 😀");
  CHECK(detail::printable("\xc2\x9b") == R"(\xc2\x9b)");          // A C1 control.
  CHECK(detail::printable("\xe0\x80\x80") == R"(\xe0\x80\x80)");  // Overlong.
  CHECK(detail::printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");  // A surrogate.
  CHECK(detail::printable("\xff.\xe8\xaa") == R"(\xff.\xe8\xaa)");
}

TEST_CASE("Printing neither follows nor changes the stream's settings") {
  std::ostringstream text;
  text.imbue(comma_locale());
  text << std::hex << std::scientific << std::setprecision(1) << std::setfill('*');
  const auto flags = text.flags();
  text << std::setw(5000) << sample_report();
  CHECK(text.str() == printed(sample_report()));
  CHECK(text.flags() == flags);
  CHECK(text.precision() == 1);
}

}  // namespace
}  // namespace xferkit::test
