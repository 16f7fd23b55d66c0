#include "running.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <filesystem>

namespace xferkit::test {

std::string beside_command(const std::string& path) {
  const char* command = std::getenv("XFERKIT_COMMAND");
  if (command == nullptr) throw std::runtime_error("set XFERKIT_COMMAND to the command's path");
  return std::filesystem::canonical(command).parent_path().parent_path() / path;
}

words driver_program(const std::string& scenario, const std::string& reach, bool per_thread) {
  const std::string name = reach == "link" ? "linking_program" : "loading_program";
  words program{beside_command("bin/test-programs/" + name), scenario, reach};
  if (per_thread) program.emplace_back("per_thread");
  return program;
}

words stand_in(words variables) {
  const char* others = std::getenv("LD_LIBRARY_PATH");
  variables.push_back("LD_LIBRARY_PATH=" + beside_command("lib/tests/driver") +
                      (others != nullptr ? std::string(":") + others : ""));
  return variables;
}

child_outcome spawn_with(words variables, const words& program) {
  variables.insert(variables.begin(), "env");
  variables.insert(variables.end(), program.begin(), program.end());
  return spawn(variables);
}

preloaded::preloaded(const words& variables, const words& program, const words& options) {
  words line{beside_command("bin/xferkit"), "run", "--json", json_path()};
  line.insert(line.end(), options.begin(), options.end());
  line.emplace_back("--");
  line.insert(line.end(), program.begin(), program.end());
  static_cast<child_outcome&>(*this) = spawn_with(variables, line);
  UNSCOPED_INFO(errors);
}

std::size_t preloaded::copies(const std::string& route) const {
  std::size_t count = 0;
  for (const detail::json_value& group : report().at("copies").elements()) {
    if (group.at("route").text() == route) count += group.at("count").count();
  }
  return count;
}

std::size_t preloaded::calls(const std::string& kind) const {
  for (const detail::json_value& group : report().at("other_calls").elements()) {
    if (group.at("kind").text() == kind) return group.at("count").count();
  }
  return 0;
}

bool preloaded::has_note(const std::string& part) const {
  return report().at("notes").as_text().find(part) != std::string::npos;
}

void need_a_gpu() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) SKIP("there is no GPU");
}

void require_same_as_plain(const preloaded& run, const words& variables, const words& program) {
  const child_outcome plain = spawn_with(variables, program);
  INFO("without: " << plain.errors << "\nwith: " << run.errors);
  REQUIRE(plain.status == 0);
  REQUIRE(run.status == 0);
  REQUIRE(run.output == plain.output);
}

}  // namespace xferkit::test
