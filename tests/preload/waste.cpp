// `xferkit run --analyse`, and `xferkit report` on its file.

#include <catch2/catch_test_macros.hpp>

#include <cmath>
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
    CHECK(found.at("stack").as_text().find("waste_scenarios.cpp:") != std::string::npos);
    CHECK(found.at("place").text().find("/driver_program.") != std::string::npos);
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

TEST_CASE("small copies with kernels between them are no storm") {
  const preloaded run(stand_in(), driver_program("converging"), {"--analyse"});
  REQUIRE(run.status == 0);
  CHECK(run.copies("small") == 500);
  CHECK(run.report().at("findings").elements().empty());
}

TEST_CASE("a queued copy is priced by its transfer") {
  const preloaded run(stand_in(), driver_program("queued_waste"), {"--analyse"});
  REQUIRE(run.status == 0);
  const detail::json_value found = run.report().at("findings").elements().at(0);
  // The stand-in's link takes a nanosecond for each byte.
  CHECK(std::abs(found.at("transfer_seconds").amount() * 1e9 / found.at("bytes").amount() - 1) <
        1e-3);
  CHECK(run.calls("pinning") == 1);
  CHECK(run.calls("allocating") == 1);
}

TEST_CASE("the analysis says that it cannot see into managed memory") {
  const preloaded run(stand_in(), driver_program("managed"), {"--analyse"});
  CHECK(run.has_note("1 MiB of managed memory"));
  CHECK(run.errors.find("no waste") == std::string::npos);
}

TEST_CASE("a finding in a Python program has the script's line", "[system]") {
  const temporary_folder folder;
  set_file_text(folder / "it's.py", R"(import ctypes, sys
if sys.version_info >= (3, 13): sys.exit(127)
cuda, context, device = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
size = ctypes.c_size_t(1 << 20)
cuda.cuMemAlloc_v2(ctypes.byref(device), size)
def send():
    cuda.cuMemcpyHtoD_v2(device, bytes(1 << 20), size)
for _ in range(3): send()
)");
  const preloaded run(stand_in(), {"python3", folder / "it's.py"}, {"--analyse"});
  if (run.status == 127) SKIP("there is no Python up to 3.12");
  REQUIRE(run.status == 0);
  CHECK(run.report().at("findings").elements().at(0).at("place").text() ==
        "send at " + folder / "it's.py" + ":9");
}

TEST_CASE("the summary says what was saved, and where other time went") {
  const temporary_folder folder;
  set_file_text(folder / "run.json", R"({"format": 1, "command": "run", "program": ["a"],
    "exit_status": 0, "seconds": 10, "processes": 1, "copies": [], "notes": [],
    "sped_up": {"seconds": 1, "driver_seconds": 4}, "pin_would_save_seconds": 0.5, "other_calls": [
      {"kind": "pinning", "count": 40, "bytes": 1, "seconds": 6.8},
      {"kind": "allocating", "count": 40, "bytes": 1, "seconds": 0.01}]})");
  const std::string shown = spawn_xferkit({"report", folder / "run.json"}).output;
  CAPTURE(shown);
  for (const char* part : {"saved 3", "--pin could save up to 500", "went on pinning"}) {
    CHECK(shown.find(part) != std::string::npos);
  }
  CHECK(shown.find("allocating") == std::string::npos);
}

TEST_CASE("the saving is measured against the driver's own time") {
  const preloaded run(stand_in({"STAND_IN_SLOW=pageable"}), driver_program("often"));
  REQUIRE(run.status == 0);
  // That driver sleeps for 5 ns a byte.
  CHECK(run.report().at("sped_up").at("driver_seconds").amount() >=
        5e-9 * static_cast<double>(run.copies("staged") * (2 << 20)));
}

TEST_CASE("xferkit report shows a run, and its arguments stay text", "[system]") {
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
