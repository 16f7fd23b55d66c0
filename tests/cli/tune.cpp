#include <xferkit/version.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <set>
#include <sstream>

#include "support/spawn.hpp"

namespace {

using namespace xferkit::test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using nlohmann::json;

void check_report_fields(const json& report) {
  for (const char* field : {"kernel_seconds", "floor_seconds", "tuning_seconds"}) {
    CHECK(report.at(field).get<double>() > 0);
  }
  CHECK_FALSE(report.at("digest").get<std::string>().empty());
  const json& winner = report.at("candidates").at(0);
  CHECK(winner.at("plan") == report.at("best"));
  CHECK(winner.at("median_seconds").get<double>() > 0);
  CHECK_FALSE(winner.at("samples_seconds").empty());

  std::set<std::string> policies;
  for (const json& entry : report.at("candidates")) {
    policies.insert(entry.at("policy").get<std::string>());
    CHECK(entry.at("status") != "wrong");
    CHECK(entry.at("reason").is_string());
  }
  for (const char* policy : {"pageable", "pinned", "zero_copy", "managed", "pipelined"}) {
    CHECK(policies.count(policy) == 1);
  }
}

}  // namespace

TEST_CASE("the command gives its version, its help and its workloads") {
  const auto version = run_command({"--version"});
  CHECK(version.status == 0);
  CHECK(version.output == "xferkit " XFERKIT_VERSION_STRING "\n");

  const auto help = run_command({"tune", "--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.output, ContainsSubstring("--json") && ContainsSubstring("saxpy"));

  const auto list = run_command({"tune", "--list"});
  CHECK(list.status == 0);
  CHECK_THAT(list.output, StartsWith("map\nsaxpy\nheavy\ngather\nreread\nsum\n"));
}

TEST_CASE("bad usage exits with 2 and names the cause, before any work") {
  const temporary_folder folder;
  std::filesystem::create_symlink("missing/r.json", folder / "link");
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{}, "subcommand"},
      {{"tuna"}, "tuna"},
      {{"tune", "--fast"}, "--fast"},
      {{"tune", "map", "mop"}, "unknown workload 'mop'"},
      {{"tune", "--size", "12parsecs"}, "--size: '12parsecs'"},
      {{"tune", "--size", "1m,,2m"}, "--size: ''"},
      {{"tune", "--size", "0"}, "--size: '0'"},
      {{"tune", "--size"}, "--size"},
      {{"tune", "--memory", "device"}, "pageable, pinned, managed"},
      {{"tune", "--device", "gpu"}, "--device: 'gpu'"},
      {{"tune", "--device=-1"}, "--device: '-1'"},
      {{"tune", "--device", "99999999999"}, "--device"},
      {{"tune", "--objective", "speed"}, "time, energy, edp, eds"},
      {{"tune", "--budget", "nan"}, "--budget: 'nan'"},
      {{"tune", "--threads", "0"}, "--threads: '0'"},
      {{"tune", "--plan", "pipelined:chunk"}, "--plan"},
      {{"tune", "--list", "--json", "-"}, "--list"},
      {{"tune", "--json", folder / "missing/r.json"}, "its folder does not exist"},
      {{"tune", "--json", folder / "link"}, "its folder does not exist"},
      {{"tune", "--json", folder / "."}, "it is a folder"},
  };
  for (const auto& [arguments, cause] : mistakes) {
    const std::string& expected = cause;
    INFO(expected);
    const auto outcome = run_command(arguments);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.errors, ContainsSubstring(expected));
    CHECK(outcome.output.empty());
  }
}

TEST_CASE("a refused run leaves an existing result file as it was") {
  const temporary_folder folder;
  set_file_text(folder / "r.json", "earlier");
  const auto too_large = run_command({"tune", "--size", "4000t", "--json", folder / "r.json"});
  CHECK(too_large.status == 2);
  CHECK_THAT(too_large.errors, ContainsSubstring("does not fit"));
  const auto no_policy = run_command({"tune", "--plan", "teleport", "--json", folder / "r.json"});
  CHECK(no_policy.status == 2);
  CHECK_THAT(no_policy.errors, ContainsSubstring("teleport"));
  CHECK(file_text(folder / "r.json") == "earlier");
}

TEST_CASE("reports that were finished before an error are kept") {
  const auto outcome = run_command({"tune", "map", "--size", "4k,4000t", "--json", "-"});
  CHECK(outcome.status == 2);
  CHECK(json::parse(outcome.output).at("reports").size() == 1);
}

TEST_CASE("asking for a GPU where there is none exits with 77") {
  const auto outcome = run_command({"tune", "map", "--device", "0"});
  CHECK(outcome.status == 77);
  CHECK_THAT(outcome.errors, StartsWith("xferkit: "));
  CHECK(outcome.output.empty());
}

TEST_CASE("without a GPU the host device is announced first, and the file has every field") {
  const temporary_folder folder;
  const auto outcome = run_command({"tune", "--size", "64k", "saxpy", "--json", folder / "r.json"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.output, StartsWith("No GPU was found. Running on the host device"));
  CHECK(outcome.errors.empty());

  const json file = json::parse(file_text(folder / "r.json"));
  CHECK(file.at("format") == 1);
  CHECK(file.at("environment").at("backend") == "host");
  REQUIRE(file.at("reports").size() == 1);
  const json& report = file.at("reports").at(0);
  CHECK(report.at("job") == "saxpy");
  CHECK(report.at("memory") == "pageable");
  CHECK(report.at("bytes_in") == 2 * 65536);
  CHECK(report.at("bytes_out") == 65536);
  check_report_fields(report);
}

TEST_CASE("with --json - standard output holds only the JSON") {
  const auto outcome = run_command({"tune", "--device", "host", "--size", "4KiB,8 KiB", "--memory",
                                    "pinned", "--budget", "0.1", "--json", "-", "map", "sum"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.errors, StartsWith("Running on the host device"));
  const json reports = json::parse(outcome.output).at("reports");
  REQUIRE(reports.size() == 4);
  CHECK(reports.at(1).at("job") == "map");
  CHECK(reports.at(1).at("bytes_in") == 8192);
  CHECK(reports.at(2).at("job") == "sum");
  CHECK(reports.at(2).at("memory") == "pinned");
}

TEST_CASE("several reports end in one summary table, and a single one in none") {
  const auto several = run_command({"tune", "map", "sum", "--size", "4k,8k", "--plan", "pinned"});
  REQUIRE(several.status == 0);
  const std::size_t start = several.output.find("\nSummary\n\njob ");
  REQUIRE(start != std::string::npos);
  std::istringstream lines(several.output.substr(start + 10));
  std::vector<std::string> rows;
  for (std::string line; std::getline(lines, line);) rows.push_back(line.substr(0, 10));
  CHECK(rows == std::vector<std::string>{"job   size", "map  4 KiB", "map  8 KiB", "sum  4 KiB",
                                         "sum  8 KiB"});

  const auto one = run_command({"tune", "map", "--size", "4k", "--plan", "pinned"});
  CHECK_THAT(one.output, ContainsSubstring("verdict") && !ContainsSubstring("Summary"));
}

TEST_CASE("--plan races only the given plans, beside plain cudaMemcpy") {
  const auto outcome = run_command({"tune", "--plan", "pipelined:chunk=4KiB,depth=2", "--plan",
                                    "zero_copy", "map", "--size", "16k", "--json", "-"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  const json file = json::parse(outcome.output);
  std::multiset<std::string> policies;
  for (const json& entry : file.at("reports").at(0).at("candidates")) {
    policies.insert(entry.at("policy").get<std::string>());
  }
  CHECK(policies == std::multiset<std::string>{"pageable", "pipelined", "zero_copy"});
}

TEST_CASE("the command tunes on a GPU", "[gpu]") {
  const auto outcome = run_command(
      {"tune", "map", "sum", "--device", "0", "--size", "2MiB", "--json", "-"}, gpus::visible);
  if (outcome.status == 77) SKIP("there is no GPU");
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.errors, !ContainsSubstring("host device"));
  const json file = json::parse(outcome.output);
  CHECK(file.at("environment").at("backend") == "cuda");
  REQUIRE(file.at("reports").size() == 2);
  for (const json& report : file.at("reports")) check_report_fields(report);
}
