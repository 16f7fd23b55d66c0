#include "mpi/launch.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <catch2/catch_test_macros.hpp>

#include <filesystem>

#include "util/file_descriptor.hpp"

namespace xferkit::test {
namespace {

constexpr int not_found = 127;

std::filesystem::path this_program() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

}  // namespace

child_outcome launch(int ranks, const std::vector<std::string>& command) {
  const temporary_folder folder;
  // Variables, not flags, so that another MPI passes over them.
  std::vector<std::string> words{"timeout",
                                 "--kill-after=5",
                                 "120",
                                 "env",
                                 "OMPI_ALLOW_RUN_AS_ROOT=1",
                                 "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                                 "OMPI_MCA_plm=isolated",
                                 "OMPI_MCA_oob_tcp_if_include=lo",
                                 "OMPI_MCA_pml=ob1",
                                 "OMPI_MCA_btl=self,vader",
                                 "OMPI_MCA_btl_vader_single_copy_mechanism=none",
                                 "OMPI_MCA_rmaps_base_oversubscribe=1",
                                 "OMPI_MCA_hwloc_base_binding_policy=none",
                                 "OMPI_MCA_mpi_yield_when_idle=1",
                                 "OMPI_MCA_odls_base_sigkill_timeout=0",
                                 "XFERKIT_MANAGED_LIMIT=128MiB",
                                 "XFERKIT_CACHE_DIR=" + folder / "cache",
                                 "mpirun",
                                 "-n",
                                 std::to_string(ranks)};
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  const detail::file_descriptor input("/dev/null", O_RDONLY);
  const detail::file_descriptor output(folder / "output", O_WRONLY | O_CREAT);
  const detail::file_descriptor errors(folder / "errors", O_WRONLY | O_CREAT);
  const pid_t child = detail::check_errno(::fork());
  if (child == 0) {
    ::dup2(input.get(), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(errors.get(), STDERR_FILENO);
    ::execvp(arguments.front(), arguments.data());
    ::_exit(not_found);
  }
  const int status = exit_status_of(child);
  child_outcome outcome{status, file_text(folder / "output"), file_text(folder / "errors")};
  if (status == not_found && outcome.errors.rfind("env:", 0) == 0) SKIP(outcome.errors);
  return outcome;
}

void require_on_ranks(int ranks, const std::string& tag) {
  const child_outcome outcome =
      launch(ranks, {this_program(), tag, "--order", "decl", "--reporter", "compact"});
  INFO(outcome.output << outcome.errors);
  REQUIRE(outcome.status == 0);
  REQUIRE(outcome.output.find("passed") != std::string::npos);
}

std::string program_path(const std::string& name) {
  const std::filesystem::path path = this_program().parent_path().parent_path() / name;
  if (!std::filesystem::exists(path)) SKIP(name << " was not built");
  return path;
}

}  // namespace xferkit::test
