#include "run_command.hpp"

#include <catch2/catch_test_macros.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdlib>

namespace xferkit::test {

child_outcome run_command(std::vector<std::string> arguments, gpus seen) {
  const char* program = std::getenv("XFERKIT_COMMAND");
  if (program == nullptr) FAIL("set XFERKIT_COMMAND to the path of the xferkit command");

  const temporary_folder folder;
  std::vector<std::string> words{"env", "XFERKIT_CACHE_DIR=" + folder / "cache"};
  if (seen == gpus::hidden) words.emplace_back("CUDA_VISIBLE_DEVICES=");
  words.emplace_back(program);
  for (std::string& argument : arguments) words.push_back(std::move(argument));
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  const std::string out = folder / "out";
  const std::string err = folder / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(failure == 0);

  return {exit_status_of(child), file_text(out), file_text(err)};
}

}  // namespace xferkit::test
