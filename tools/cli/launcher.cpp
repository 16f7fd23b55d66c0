#include "cli/launcher.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::cli {

std::optional<std::size_t> launched_ranks() {
  const auto open_mpi = detail::environment_count("OMPI_COMM_WORLD_SIZE");
  return open_mpi ? open_mpi : detail::environment_count("PMI_SIZE");
}

void hand_over_under_launcher(const std::string& program, std::vector<std::string> arguments) {
  if (!launched_ranks() && !detail::environment_text("PMIX_RANK")) return;
  std::string path = std::filesystem::read_symlink("/proc/self/exe").parent_path() / program;
  std::vector<char*> words{path.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  ::execv(path.c_str(), words.data());
  const std::string cause = std::generic_category().message(errno);
  detail::warn_once(program, "each rank reports for itself, since " + detail::quote(program) +
                                 ", which builds with MPI have, cannot be started: " + cause);
}

}  // namespace xferkit::cli
