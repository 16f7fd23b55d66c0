// `xferkit run` as a launcher.

#include <catch2/catch_test_macros.hpp>

#include <csignal>
#include <filesystem>

#include "running.hpp"

namespace xferkit::test {
namespace {

bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("arguments, streams and the exit status pass through", "[system]") {
  const preloaded run(
      {}, {"sh", "-c", R"(printf '%s|' "$@"; echo aside >&2; exit 3)", "sh", "--quiet", "a b", ""});
  CHECK(run.status == 3);
  CHECK(run.output == "--quiet|a b||");
  CHECK(mentions(run.errors, "aside\nxferkit: no copy between host and GPU was intercepted"));
  CHECK(run.report().at("exit_status").count() == 3);
  CHECK(run.report().at("processes").count() == 0);
}

TEST_CASE("a signal reaches the program, and ends the command as it ends the program", "[system]") {
  const preloaded run({}, {"sh", "-c", "kill -TERM $PPID; exec sleep 60"}, {"--quiet"});
  CHECK(run.status == 128 + SIGTERM);
  CHECK(run.errors.empty());
  CHECK(run.report().at("signal").count() == SIGTERM);
}

TEST_CASE("misuse is refused before anything runs") {
  CHECK(spawn_xferkit({"run"}).status == 2);
  CHECK(spawn_xferkit({"run", "true"}).status == 2);
  CHECK(spawn_xferkit({"run", "--pin-limit", "plenty", "--", "true"}).status == 2);
  CHECK(spawn_xferkit({"run", "--", "/no/such/program"}).status == 127);
  const preloaded run({"XFERKIT_PINNED_LIMIT=plenty"}, {"echo", "ran"});
  CHECK(run.status == 2);
  CHECK(run.output.empty());
}

TEST_CASE("an existing LD_PRELOAD stays first", "[system]") {
  const preloaded run({"LD_PRELOAD=libm.so.6"}, {"printenv", "LD_PRELOAD"});
  CHECK(run.output.rfind("libm.so.6:/", 0) == 0);
}

TEST_CASE("a later library that replaces dlsym keeps working, and the copies are still seen",
          "[system]") {
  const preloaded run(stand_in(),
                      {"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$1" "$0" round_trip dlsym)",
                       driver_program("").front(), beside_command("lib/tests/libother_shim.so")});
  REQUIRE(run.status == 0);
  CHECK(mentions(run.output, "asked for cuMemAlloc_v2"));
  CHECK(mentions(run.output, "asked for cuMemcpyHtoD_v2"));
  CHECK(run.copies("staged") == 2);
}

TEST_CASE("the copies of all of a program's processes are added up", "[system]") {
  const preloaded run(stand_in(), {"sh", "-c", R"("$0" round_trip & "$0" round_trip && wait $!)",
                                   driver_program("").front()});
  REQUIRE(run.status == 0);
  CHECK(run.report().at("processes").count() == 2);
  CHECK(run.copies("staged") == 4);
  CHECK(mentions(run.errors, "sped up 64"));
}

TEST_CASE("each MPI rank writes a file of its own", "[system]") {
  const preloaded run({"OMPI_COMM_WORLD_RANK=3"}, {"true"});
  const std::filesystem::path asked = run.json_path();
  CHECK_FALSE(std::filesystem::exists(asked));
  CHECK(std::filesystem::exists(asked.parent_path() / "run.3.json"));
}

TEST_CASE("a second xferkit run, from a folder with a space, counts each copy once", "[system]") {
  const temporary_folder folder;
  for (const std::string file : {"bin/xferkit", "lib/xferkit/libxferkit_preload.so"}) {
    const std::filesystem::path target = folder / ("a b/" + file);
    std::filesystem::create_directories(target.parent_path());
    std::filesystem::copy_file(beside_command(file), target);
  }
  words inner{folder / "a b/bin/xferkit", "run", "--"};
  for (const std::string& word : driver_program("round_trip")) inner.push_back(word);
  const child_outcome alone = spawn_with(stand_in(), inner);
  CHECK(mentions(alone.errors, "sped up 32"));
  const preloaded nested(stand_in(), inner, {"--quiet"});
  REQUIRE(nested.status == 0);
  CHECK(mentions(nested.errors, "sped up 32"));
}

TEST_CASE("the library works by LD_PRELOAD alone, in silence") {
  // A failure of the driver's own upload shows that the library has made it instead.
  words variables = stand_in({"STAND_IN_FAIL=cuMemcpyHtoD_v2:1"});
  CHECK(spawn_with(variables, driver_program("round_trip")).status == 1);
  variables.push_back("LD_PRELOAD=" + beside_command("lib/xferkit/libxferkit_preload.so"));
  const child_outcome run = spawn_with(variables, driver_program("round_trip"));
  CHECK(run.status == 0);
  CHECK(run.errors.empty());
}

TEST_CASE("it works under xferkit power", "[system]") {
  words line{beside_command("bin/xferkit"),
             "power",
             "--",
             beside_command("bin/xferkit"),
             "run",
             "--",
             "env",
             stand_in().front()};
  for (const std::string& word : driver_program("round_trip")) line.push_back(word);
  const child_outcome run = spawn(line);
  CHECK(run.status == 0);
  CHECK(mentions(run.errors, "sped up 32"));
}

}  // namespace
}  // namespace xferkit::test
