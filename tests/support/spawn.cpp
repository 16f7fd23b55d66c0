#include "support/spawn.hpp"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "util/file_descriptor.hpp"

namespace xferkit::test {
namespace {

std::string command_path() {
  const char* program = std::getenv("XFERKIT_COMMAND");
  if (program == nullptr) throw std::runtime_error("set XFERKIT_COMMAND to the command's path");
  return program;
}

}  // namespace

child_outcome spawn(std::vector<std::string> words) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  const temporary_folder folder;
  const detail::file_descriptor output(folder / "output", O_WRONLY | O_CREAT);
  const detail::file_descriptor errors(folder / "errors", O_WRONLY | O_CREAT);

  const pid_t child = detail::check_errno(::fork());
  if (child == 0) {
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(errors.get(), STDERR_FILENO);
    ::alarm(120);
    ::execvp(argv[0], argv.data());
    ::_exit(127);
  }
  const int status = exit_status_of(child);
  return {status, file_text(folder / "output"), file_text(folder / "errors")};
}

child_outcome spawn_xferkit(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), command_path());
  return spawn(std::move(arguments));
}

child_outcome run_command(std::vector<std::string> arguments, gpus seen) {
  const temporary_folder folder;
  arguments.insert(arguments.begin(), command_path());
  if (seen == gpus::hidden) arguments.insert(arguments.begin(), "CUDA_VISIBLE_DEVICES=");
  arguments.insert(arguments.begin(), {"env", "XFERKIT_CACHE_DIR=" + folder / "cache"});
  return spawn(std::move(arguments));
}

child_outcome run_case_in_child(const std::string& name, const std::string& variable) {
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe").string(), name};
  if (!variable.empty()) words.insert(words.begin(), {"env", variable});
  return spawn(std::move(words));
}

}  // namespace xferkit::test
