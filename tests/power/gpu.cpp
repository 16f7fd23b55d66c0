// Reports on a real GPU. Nothing here asks for --apply.

#include <catch2/catch_test_macros.hpp>

#include <filesystem>

#include "known_program.hpp"
#include "power/gpu_choice.hpp"
#include "power_run.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("a known program's launches and copies are counted exactly, in a child too", "[gpu]") {
  if (detail::visible_gpus().empty()) SKIP("there is no GPU");
  if (!std::filesystem::exists(built_file("lib/xferkit/libxferkit_inject.so"))) {
    SKIP("this build has no injection library");
  }
  // The pause makes the run long enough for the energy counter.
  power_run run(
      {"sh", "-c", R"("$0" count && sleep 0.3)", built_file("bin/test-programs/known_program")});
  REQUIRE(run.finish() == 0);
  INFO(run.errors());
  CHECK(run.output() == std::to_string(known::launches) + "\n");

  const detail::json_value report = run.report();
  CHECK(report.at("launches").count() == known::launches);
  CHECK(report.at("gpus").elements().at(0).at("launches").count() == known::launches);
  const auto check_copies = [&](const char* kind, std::size_t bytes) {
    CAPTURE(kind);
    CHECK(report.at("copies").at(kind).at("bytes").count() == bytes);
    CHECK(report.at("copies").at(kind).at("seconds").amount() > 0);
  };
  check_copies("pageable_upload", known::pageable_upload_bytes);
  check_copies("pageable_download", known::pageable_download_bytes);
  check_copies("pinned_upload", known::pinned_upload_bytes);
  check_copies("pinned_download", known::pinned_download_bytes);
  CHECK_FALSE(run.has_note("missing"));
  if (!run.has_note("no energy counter")) CHECK(report.at("mean_watts").amount() > 1);
}

}  // namespace
}  // namespace xferkit::test
