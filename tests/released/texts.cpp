// What users typed for the latest release still works: plans, command lines and variables.

#include <cstdlib>
#include <fstream>
#include <string>

#include "released/releases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

std::vector<std::string> lines_in(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  REQUIRE_FALSE(lines.empty());
  return lines;
}

TEST_CASE("The latest release's plan texts run") {
  context sim{host_device{}};
  const auto release = latest_release();
  for (const std::string& text : lines_in(release / "plans.txt")) {
    CAPTURE(text);
    tripling data;
    sim.run(data.work().allow_hybrid().contender("by_hand", tripling::triple), plan(text));
    CHECK(data.is_right());
  }
}

TEST_CASE("The latest release's command lines and variables work") {
  const char* command = std::getenv("XFERKIT_COMMAND");
  REQUIRE(command != nullptr);
  const std::string programs = std::filesystem::absolute(command).parent_path();
  const auto release = latest_release();
  for (const std::string& line : lines_in(release / "commands.txt")) {
    const temporary_folder folder;
    std::filesystem::copy(release / "files", folder.path(),
                          std::filesystem::copy_options::recursive);
    const child_outcome outcome = spawn(
        {"env", "CUDA_VISIBLE_DEVICES=", "XFERKIT_READ_ONLY=1", "XFERKIT_CACHE_DIR=cache", "sh",
         "-c", R"(PATH=$1:$PATH && cd "$2" && eval "$3")", "sh", programs, folder.path(), line});
    CAPTURE(line, outcome.output, outcome.errors);
    CHECK(outcome.status == 0);
  }
}

}  // namespace
}  // namespace xferkit::test
