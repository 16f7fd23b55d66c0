// Runs the examples, which check their own results.

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <string>

#include "support/devices.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

enum class runs_on { gpu, host, both };

struct example {
  const char* name;
  runs_on devices;
};

constexpr std::array<example, 14> examples{{{"01-whole-buffers", runs_on::gpu},
                                            {"02-saxpy", runs_on::gpu},
                                            {"03-testing", runs_on::host},
                                            {"04-reduce-append", runs_on::both},
                                            {"05-sparse-rows", runs_on::both},
                                            {"06-thrust-cub", runs_on::gpu},
                                            {"07-submit", runs_on::both},
                                            {"08-own-policy", runs_on::both},
                                            {"09-contender", runs_on::gpu},
                                            {"10-heat", runs_on::both},
                                            {"11-streams", runs_on::both},
                                            {"12-views", runs_on::both},
                                            {"13-time-steps", runs_on::both},
                                            {"14-keep-part", runs_on::both}}};

/// The examples lie one folder above this program, in a build and in a bundle.
void check_exit_status(const example& tested, int expected, const char* argument = nullptr,
                       const char* setting = "XFERKIT_READ_ONLY=1") {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const std::string program = programs / (std::string("example-") + tested.name);
  const temporary_folder folder;
  std::vector<std::string> words{"env", "XFERKIT_CACHE_DIR=" + folder / "cache", setting, program};
  if (argument != nullptr) words.emplace_back(argument);
  const child_outcome outcome = spawn(std::move(words));
  INFO(program << " printed:\n" << outcome.output << outcome.errors);
  CHECK(outcome.status == expected);
}

TEST_CASE("The examples are right on the host device") {
  for (const example& tested : examples) {
    if (tested.devices == runs_on::host) check_exit_status(tested, 0);
    if (tested.devices == runs_on::both) check_exit_status(tested, 0, "--host");
  }
}

TEST_CASE("The examples are right on the GPU", "[gpu]") {
  shared_gpu();
  for (const example& tested : examples) {
    if (tested.devices != runs_on::host) check_exit_status(tested, 0);
  }
}

TEST_CASE("Without a GPU the examples exit with 77") {
  for (const example& tested : examples) {
    if (tested.devices == runs_on::host) continue;
    check_exit_status(tested, 77, nullptr, "CUDA_VISIBLE_DEVICES=");
  }
}

TEST_CASE("Every numbered example is tested") {
  std::set<std::string> untested;
  for (const auto& entry : std::filesystem::directory_iterator(XFERKIT_SOURCE_DIR "/examples")) {
    std::string name = entry.path().stem();
    std::replace(name.begin(), name.end(), '_', '-');
    if (name.find_first_of("0123456789") == 0) untested.insert(name);
  }
  for (const example& tested : examples) CHECK(untested.erase(tested.name) == 1);
  CAPTURE(untested);
  CHECK(untested.empty());
}

}  // namespace
}  // namespace xferkit::test
