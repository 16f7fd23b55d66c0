// What `xferkit doctor` becomes under a launcher. It is a program of its own, so that the command
// needs no MPI library to start. Its arguments are the values of --device and --json, or empty.

#include <xferkit/error.hpp>

#include <algorithm>
#include <iostream>
#include <map>

#include "cli/launcher.hpp"
#include "cli/output.hpp"
#include "device/cuda/cuda_check.hpp"
#include "mpi/communicator.hpp"
#include "mpi/placement.hpp"
#include "mpi_doctor/allocation.hpp"
#include "util/units.hpp"

namespace xferkit::doctor {
namespace {

using cli::exit_status;
using detail::communicator;

/// Tells a node's GPUs apart, and opens none: that would count as another process on it.
std::string identity_of(std::optional<int> ordinal) {
  if (!ordinal) return {};
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, *ordinal);
  detail::ignore_cuda(status);
  return status == cudaSuccess ? std::string(properties.uuid.bytes, sizeof properties.uuid.bytes)
                               : "";
}

/// The first rank of each GPU measures it. A node's GPUs take turns, as they may share a link.
allocation survey(const communicator& everyone, std::optional<int> ordinal) {
  const communicator node = everyone.node();
  if (!ordinal) ordinal = detail::gpu_for(node.rank());
  const std::string identity = identity_of(ordinal);
  const std::vector<std::string> identities = node.all_gather(identity);
  const auto first = std::find(identities.begin(), identities.end(), identity) - identities.begin();
  const std::string measurer = node.all_gather(std::to_string(everyone.rank())).at(first);

  std::string facts;
  everyone.together([&] {
    for (int turn = 0; turn < node.size(); ++turn) {
      node.together([&] {
        if (turn != node.rank() || turn != first) return;
        if (ordinal) detail::ignore_cuda(cudaSetDevice(*ordinal));
        facts = to_json_text(gather_facts(ordinal));
      });
    }
  });

  const std::vector<std::string> measurers = everyone.all_gather(measurer);
  const std::vector<std::string> texts = everyone.all_gather(facts);
  std::map<std::size_t, std::vector<int>> users;
  for (int rank = 0; rank < everyone.size(); ++rank) {
    users[detail::parse_count(measurers[rank])].push_back(rank);
  }
  allocation gpus;
  for (auto& [rank, ranks] : users) {
    if (everyone.rank() == 0) gpus.push_back({std::move(ranks), facts_from_json_text(texts[rank])});
  }
  return gpus;
}

exit_status examine_allocation(const std::string& device, const std::string& json_path) {
  const communicator everyone(MPI_COMM_WORLD);
  if (everyone.size() == 1 && cli::launched_ranks().value_or(1) > 1) {
    throw error(errc::unsupported,
                "the launcher belongs to another MPI than xferkit was built with");
  }
  std::optional<int> ordinal;
  everyone.together([&] {
    if (!device.empty()) ordinal = static_cast<int>(detail::parse_count(device));
  });
  const allocation gpus = survey(everyone, ordinal);
  if (everyone.rank() != 0) return exit_status::fine;

  cli::output destination;
  if (!json_path.empty()) destination.json_option().accept(json_path);
  print(destination.text(), gpus);
  destination.write_json(to_json_text(gpus));
  if (!std::cout.flush()) throw error(errc::bad_file, "cannot write to standard output");
  const bool lacking = std::any_of(
      gpus.begin(), gpus.end(), [](const auto& gpu) { return gpu.facts.cuda_problem.has_value(); });
  return lacking ? exit_status::no_gpu : exit_status::fine;
}

}  // namespace
}  // namespace xferkit::doctor

int main(int argc, char** argv) {
  using xferkit::cli::exit_status;
  if (argc != 3) {
    std::cerr << "This program is part of xferkit. Run: mpirun xferkit doctor\n";
    return static_cast<int>(exit_status::bad_usage);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  exit_status status = exit_status::check_failed;
  try {
    status = xferkit::doctor::examine_allocation(argv[1], argv[2]);
  } catch (const std::exception& failure) {
    std::cerr << std::string("xferkit: ") + failure.what() + '\n';
  }
  MPI_Finalize();
  return static_cast<int>(status);
}
