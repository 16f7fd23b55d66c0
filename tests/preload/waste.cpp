// `xferkit run --analyse`, and `xferkit report` on its file.

#include <catch2/catch_test_macros.hpp>

#include <map>

#include "running.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("each kind of waste is found, with its site and remedy") {
  const preloaded run(stand_in(), driver_program("wasteful"), {"--analyse"});
  REQUIRE(run.status == 0);
  std::map<std::string, std::size_t> counts;
  for (const detail::json_value& found : run.report().at("findings").elements()) {
    counts[found.at("kind").text() + ' ' + found.at("remedy").text()] += found.at("count").count();
    CHECK(found.at("seconds").amount() > 0);
    CHECK(found.at("stack").as_text().find("wasteful()") != std::string::npos);
    CHECK(found.at("stack").as_text().find("libxferkit_preload") == std::string::npos);
  }
  CHECK(counts.size() == 4);
  CHECK(counts["repeated_upload keep"] == 3);
  CHECK(counts["unchanged_download keep"] == 1);
  CHECK(counts["small_copies rows"] >= 100);
  CHECK(counts["small_copies list"] >= 100);
}

TEST_CASE("bytes that have changed are no waste, and nothing is sought unasked") {
  const preloaded run(stand_in(), driver_program("thrifty"), {"--analyse"});
  REQUIRE(run.status == 0);
  CHECK(run.report().at("findings").elements().empty());
  CHECK_FALSE(preloaded(stand_in(), driver_program("wasteful")).report().find("findings"));
}

TEST_CASE("xferkit report shows a run, and its arguments stay text") {
  words program{"env", "NOTE=<script>"};
  for (const std::string& word : driver_program("wasteful")) program.push_back(word);
  const preloaded run(stand_in(), program, {"--analyse"});
  for (const std::string format : {"", "--html", "--markdown"}) {
    words line{"report", run.json_path()};
    if (!format.empty()) line.insert(line.end(), {format, "-"});
    const child_outcome shown = spawn_xferkit(line);
    CHECK(shown.status == 0);
    CHECK(shown.output.find("a storm of small copies") != std::string::npos);
    CHECK((shown.output.find("=<script>") != std::string::npos) == format.empty());
  }
  CHECK(spawn_xferkit({"report", run.json_path(), "--trace", "-"}).status == 2);
  set_file_text(run.json_path(), R"({"format": 1, "command": "run", "program": 7})");
  CHECK(spawn_xferkit({"report", run.json_path()}).status == 2);
}

}  // namespace
}  // namespace xferkit::test
