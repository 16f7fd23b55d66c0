#include <catch2/catch_test_macros.hpp>

#include <cmath>

#include "made_up.hpp"
#include "support/errors.hpp"
#include "support/spawn.hpp"
#include "util/json_file.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;
using detail::json_value;

struct saved_files {
  saved_files() {
    write_results(fast, made_up_results({made_up_report("map", 1e-3)}));
    write_results(slow, made_up_results({made_up_report("map", 1.15e-3)}));
  }

  temporary_folder folder;
  std::string fast = folder / "fast.json";
  std::string slow = folder / "slow.json";
};

void check_refusal(const std::vector<std::string>& arguments, const std::string& cause) {
  const child_outcome outcome = spawn_xferkit(arguments);
  CAPTURE(arguments, outcome.errors);
  CHECK(outcome.status == 2);
  CHECK(contains(outcome.errors, cause));
}

}  // namespace

TEST_CASE_METHOD(saved_files, "compare's exit status follows the verdict and the threshold") {
  CHECK(spawn_xferkit({"compare", fast, fast}).status == 0);
  CHECK(spawn_xferkit({"compare", slow, fast}).status == 0);
  CHECK(spawn_xferkit({"compare", fast, slow}).status == 1);
  CHECK(spawn_xferkit({"compare", fast, slow, "--threshold", "20%"}).status == 0);
  CHECK(spawn_xferkit({"compare", "--threshold", "10", fast, slow}).status == 1);
  CHECK(spawn_xferkit({"compare", "--share-of-floor", fast, slow}).status == 0);
}

TEST_CASE_METHOD(saved_files, "a failing comparison still writes every format") {
  const child_outcome outcome = spawn_xferkit({"compare", fast, slow, "--json", "-", "--junit",
                                               folder / "xml", "--markdown", folder / "md"});
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.errors, "Failed: 1 slower"));
  const json_value job = json_value::parse(outcome.output, "output").at("jobs").elements().at(0);
  CHECK(job.at("verdict").text() == "slower");
  CHECK(std::abs(job.at("change").amount() - 0.15) < 1e-9);
  CHECK(contains(file_text(folder / "xml"), "<failure type=\"slower\""));
  CHECK(contains(file_text(folder / "md"),
                 "| slower | map, 1 MiB, pageable | 1.00 ms | 1.15 ms | +15.0% |"));
}

TEST_CASE_METHOD(saved_files, "bad input gives status 2 and its cause, and loses nothing") {
  const std::string original = file_text(fast);
  set_file_text(folder / "cut.json", original.substr(0, 100));
  write_results(folder / "empty.json", results{});
  results on_host = read_results(fast);
  on_host.reports[0].backend = "host";
  write_results(folder / "host.json", on_host);

  check_refusal({"compare", fast}, "two result files");
  check_refusal({"compare", fast, folder / "missing.json"}, "missing.json");
  check_refusal({"compare", folder / "cut.json", fast}, "cut.json");
  check_refusal({"compare", folder / "empty.json", fast}, "no reports");
  check_refusal({"compare", fast, folder / "host.json"}, "host device");
  check_refusal({"compare", fast, slow, "--threshold", "0.1"}, "10%");
  check_refusal({"compare", fast, slow, "--threshold", "nan"}, "--threshold");
  check_refusal({"compare", fast, slow, "--json", "-", "--junit", "-"}, "already");
  check_refusal({"compare", fast, slow, "--json", fast}, "would replace");
  check_refusal({"report"}, "result files");
  check_refusal({"report", fast, "--html", folder / "./fast.json"}, "would replace");
  check_refusal({"report", fast, "--html", folder / "no/page.html"}, "folder does not exist");
  CHECK(file_text(fast) == original);
}

TEST_CASE_METHOD(saved_files, "report prints text, and merges files") {
  CHECK(contains(spawn_xferkit({"report", fast}).output, "1.00 ms"));
  const results both =
      read_results(spawn_xferkit({"report", fast, slow, "--json", "-"}).output, "-");
  REQUIRE(both.reports.size() == 2);
  CHECK(both.reports[1].best().median_seconds == 1.15e-3);
  CHECK(both.environment == read_results(fast).environment);
}

TEST_CASE_METHOD(saved_files, "the trace has the winner's work, in microseconds") {
  const auto trace = json_value::parse(spawn_xferkit({"report", fast, "--trace", "-"}).output, "-");
  std::vector<std::string> spans;
  for (const json_value& event : trace.at("traceEvents").elements()) {
    if (event.at("ph").text() != "X") continue;
    spans.push_back(event.at("name").text() + " " + std::to_string(event.at("ts").count()) + "+" +
                    std::to_string(event.at("dur").count()));
  }
  CHECK(spans == std::vector<std::string>{"upload 0+250", "kernel 250+250", "download 500+500"});
}

TEST_CASE_METHOD(saved_files, "reports give crossovers, label the host device and escape names") {
  results hostile = hostile_results();
  for (report& each : hostile.reports) each.backend = "host";
  hostile.reports.front().candidates.back().scaled_from_items = 7;
  hostile.reports.emplace_back();  // Nothing is known of it.
  write_results(fast, hostile);
  for (const char* format : {"--html", "--markdown"}) {
    const child_outcome outcome = spawn_xferkit({"report", fast, format, "-"});
    REQUIRE(outcome.status == 0);
    for (const char* part : {"Between 1 KiB and 16 MiB, pipelined takes over from zero_copy.",
                             "nothing about a GPU", "No plan won", "&lt;script&gt;", "(scaled)"}) {
      CHECK(contains(outcome.output, part));
    }
    for (const char* part : {"<script", "<img", "nan%", "inf%"}) {
      CHECK_FALSE(contains(outcome.output, part));
    }
  }
}
