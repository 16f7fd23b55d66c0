#include "mpi/placement.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "device/cuda/cuda_check.hpp"
#include "platform/host_limits.hpp"

namespace xferkit::detail {
namespace {

std::string claim_text(const cpu_claim& claim) {
  std::string text;
  for (const int cpu : claim.cpus) text += std::to_string(cpu) + ' ';
  return text + '|' + claim.cgroups;
}

cpu_claim parse_claim(const std::string& text) {
  cpu_claim claim{{}, text.substr(text.find('|') + 1)};
  std::istringstream numbers(text);
  numbers.imbue(std::locale::classic());
  for (int cpu = 0; numbers >> cpu;) claim.cpus.push_back(cpu);
  return claim;
}

}  // namespace

std::size_t share_of_threads(const cpu_claim& mine, const std::vector<cpu_claim>& node,
                             std::optional<std::size_t> quota) {
  std::map<int, std::size_t> users;
  std::size_t in_my_cgroups = 0;
  for (const cpu_claim& claim : node) {
    for (const int cpu : claim.cpus) ++users[cpu];
    if (claim.cgroups == mine.cgroups) ++in_my_cgroups;
  }
  double share = 1e-6;  // So that six thirds make two.
  for (const int cpu : mine.cpus) share += 1.0 / static_cast<double>(users.at(cpu));
  auto threads = static_cast<std::size_t>(share);
  if (quota) threads = std::min(threads, *quota / std::max<std::size_t>(in_my_cgroups, 1));
  return std::max<std::size_t>(threads, 1);
}

std::size_t threads_on(const communicator& node) {
  cpu_claim mine{process_cpus(), {}};
  std::ifstream memberships("/proc/self/cgroup");
  std::getline(memberships, mine.cgroups, '\0');
  std::vector<cpu_claim> claims;
  for (const std::string& text : node.all_gather(claim_text(mine))) {
    claims.push_back(parse_claim(text));
  }
  return share_of_threads(mine, claims, cpu_quota());
}

std::optional<int> gpu_for(int local_rank) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  ignore_cuda(status);
  if (status != cudaSuccess || count == 0) return std::nullopt;
  return local_rank % count;
}

}  // namespace xferkit::detail
