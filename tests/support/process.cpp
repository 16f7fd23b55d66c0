#include "support/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "report/file_descriptor.hpp"

namespace xferkit::test {

using detail::check_errno;

temporary_folder::temporary_folder()
    : path_(std::filesystem::temp_directory_path() / "xferkit-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

temporary_folder::~temporary_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string file_text(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void set_file_text(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

int exit_status_of(int process) {
  int status = 0;
  check_errno(::waitpid(process, &status, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

child_outcome run_case_in_child(const std::string& name) {
  const temporary_folder folder;
  const detail::file_descriptor output(folder / "output", O_WRONLY | O_CREAT);
  const detail::file_descriptor errors(folder / "errors", O_WRONLY | O_CREAT);
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");

  const pid_t child = check_errno(::fork());
  if (child == 0) {
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(errors.get(), STDERR_FILENO);
    ::alarm(60);
    ::execl(program.c_str(), program.c_str(), name.c_str(), nullptr);
    ::_exit(127);
  }
  const int status = exit_status_of(child);
  return {status, file_text(folder / "output"), file_text(folder / "errors")};
}

}  // namespace xferkit::test
