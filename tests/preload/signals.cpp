// Signals under both commands that start a program.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "running.hpp"

namespace xferkit::test {
namespace {

/// In a session of its own. The pipe stays open for as long as any of its processes lives.
child_outcome count_signals(const std::string& command, const std::string& how) {
  return spawn_with(
      {"CUDA_VISIBLE_DEVICES=", "XFERKIT_READ_ONLY=1"},
      {"bash", "-c", R"(set -o pipefail; setsid "$@" | cat)", "bash", beside_command("bin/xferkit"),
       command, "--", beside_command("bin/test-programs/signal_counter"), how});
}

TEST_CASE("a signal arrives once, to whomever it is sent", "[system]") {
  const std::string command = GENERATE("run", "power");
  const std::string how =
      GENERATE("command", "group", "timeout", "left_group", "left_session", "each");
  const child_outcome run = count_signals(command, how);
  CAPTURE(command, how, run.errors);
  if (run.status == 77) SKIP("this kernel does not list a process's children");
  CHECK(run.status == 0);
  CHECK(run.output == "1\n");
}

TEST_CASE("signals that the caller ignores stay ignored", "[system]") {
  const auto ignored = [](const std::string& wrapper) {
    return spawn_with({"CUDA_VISIBLE_DEVICES="},
                      {"bash", "-c",
                       "trap '' CHLD HUP; exec " + wrapper + " grep SigIgn /proc/self/status",
                       beside_command("bin/xferkit")})
        .output;
  };
  REQUIRE_FALSE(ignored("").empty());
  CHECK(ignored(R"("$0" run --quiet --)") == ignored(""));
}

TEST_CASE("killing the command ends the program", "[system]") {
  const child_outcome run = count_signals(GENERATE("run", "power"), "kill");
  CHECK_FALSE(run.output.empty());
  CHECK(run.output.find("survived") == std::string::npos);
}

}  // namespace
}  // namespace xferkit::test
