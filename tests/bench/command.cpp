#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/devices.hpp"
#include "support/spawn.hpp"
#include "util/json_file.hpp"

namespace {

using namespace xferkit::test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using xferkit::detail::json_value;

std::vector<json_value> benchmarks_in(const std::string& json) {
  return json_value::parse(json, "the output").at("benchmarks").elements();
}

child_outcome run_host_copies(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"bench", "--device", "host", "--max-size", "1000001",
                                       "--benchmark_min_time=0.001s"});
  return run_command(arguments);
}

}  // namespace

TEST_CASE("bench lists its benchmarks without a GPU, and skips running them") {
  const auto listed = run_command({"bench", "--benchmark_list_tests", "--max-size", "16MiB"});
  CHECK(listed.status == 0);
  for (const char* name :
       {"up/pageable/4B/", "duplex/write_combined/16MiB/", "down_2d/pinned/1KiB/",
        "allocate/registered/4MiB/", "host_copy/streaming/16MiB/threads:1/"}) {
    CHECK_THAT(listed.output, ContainsSubstring(name));
  }
  CHECK_THAT(listed.output, !ContainsSubstring("64MiB"));

  const auto skipped = run_command({"bench"});
  CHECK(skipped.status == 77);
  CHECK_THAT(skipped.errors, ContainsSubstring("--device host"));
}

TEST_CASE("bench writes Google Benchmark's JSON wherever it is asked to") {
  const temporary_folder folder;
  const auto piped = run_host_copies({"--json", "-", "--benchmark_filter=streaming.*threads:1/",
                                      "--benchmark_out=" + folder / "out.json"});
  REQUIRE(piped.status == 0);
  CHECK_THAT(piped.errors, ContainsSubstring("host_copy/streaming"));

  const auto saved = run_host_copies({"--json", folder / "saved.json", "--benchmark_format=json",
                                      "--benchmark_filter", "streaming.*threads:1/"});
  REQUIRE(saved.status == 0);
  for (const std::string& json : {piped.output, file_text(folder / "out.json"), saved.output,
                                  file_text(folder / "saved.json")}) {
    const auto runs = benchmarks_in(json);
    REQUIRE(runs.size() == 1);
    CHECK_THAT(runs[0].at("name").text(), StartsWith("host_copy/streaming/1000000B/threads:1/"));
    CHECK(runs[0].at("time_unit").text() == "us");
    CHECK(runs[0].at("bytes_per_second").amount() > 0);
  }
}

TEST_CASE("bench writes CSV to standard output and to a file") {
  const temporary_folder folder;
  const auto ran = run_host_copies({"--benchmark_format=csv", "--benchmark_out_format=csv",
                                    "--benchmark_out=" + folder / "out.csv"});
  REQUIRE(ran.status == 0);
  CHECK_THAT(ran.output,
             StartsWith("name,iterations,") && ContainsSubstring("host_copy/streaming"));
  CHECK_THAT(file_text(folder / "out.csv"), ContainsSubstring(ran.output));
}

TEST_CASE("bench refuses bad flags before it runs") {
  for (const char* flag :
       {"--max-size=3", "--max-size=1000TiB", "--benchmark_min_time=10x", "--benchmark_format=xml",
        "--benchmark_repetitions=0", "--benchmark_filter=nothing", "--benchmark_filter=(",
        "--benchmark_out=/no/such/folder/out.json", "--benchmark_context=no_value",
        "--benchmark_unknown"}) {
    CAPTURE(flag);
    const auto refused = run_command({"bench", "--device", "host", flag});
    CHECK(refused.status == 2);
    CHECK(refused.output.empty());
    CHECK_THAT(refused.errors, ContainsSubstring("xferkit: "));
  }
  CHECK(run_command({"bench", "--device", "first"}).status == 2);
}

TEST_CASE("bench verifies every kind of transfer", "[gpu]") {
  shared_gpu();
  const auto ran =
      run_command({"bench", "--max-size", "300004", "--benchmark_min_time=0.0001", "--json", "-"},
                  gpus::visible);
  INFO(ran.errors);
  REQUIRE(ran.status == 0);
  CHECK_THAT(ran.errors, ContainsSubstring("The best method"));
  for (const json_value& run : benchmarks_in(ran.output)) {
    const std::string name = run.at("name").text();
    CAPTURE(name);
    CHECK(run.at("bytes_per_second").amount() > 0);
    if (name.rfind("duplex/pinned/", 0) == 0) CHECK(run.at("link_GBps").amount() > 0);
  }
}
