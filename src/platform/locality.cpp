#include "platform/locality.hpp"

#include <xferkit/error.hpp>

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/host_limits.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

int to_int(std::string_view text) {
  return static_cast<int>(std::strtol(std::string(text).c_str(), nullptr, 10));
}

constexpr std::size_t most_cpus = 8 * CPU_SETSIZE;

}  // namespace

std::vector<int> parse_cpu_list(std::string_view list) {
  std::vector<int> cpus;
  for (const std::string_view span : split(list, ',')) {
    const auto ends = split(span, '-');
    const std::size_t first = parse_count(ends.front());
    const std::size_t last = parse_count(ends.back());
    if (ends.size() > 2 || last < first || last >= most_cpus) {
      throw error(errc::invalid_argument, quote(span) + " is not a range of CPUs, such as 4-7");
    }
    for (std::size_t cpu = first; cpu <= last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

locality locate(const std::string& pci_id, const std::vector<int>& allowed,
                const std::string& root) {
  const std::string device = root + "/sys/bus/pci/devices/" + pci_id;
  const int node = to_int(read_line(device + "/numa_node").value_or("-1"));
  const std::string nodes = read_line(root + "/sys/devices/system/node/online").value_or("0");
  if (node < 0 || nodes.find_first_of(",-") == std::string::npos) return {};

  locality near{node, {}};
  const std::string local = read_line(device + "/local_cpulist").value_or("");
  for (const int cpu : local.empty() ? std::vector<int>() : parse_cpu_list(local)) {
    if (std::count(allowed.begin(), allowed.end(), cpu) != 0) near.cpus.push_back(cpu);
  }
  return near;
}

void prefer_node(void* data, std::size_t bytes, int node) {
  constexpr std::size_t word_bits = 8 * sizeof(unsigned long);
  std::array<unsigned long, 16> nodes{};
  const auto bit = static_cast<std::size_t>(node);
  if (bit >= nodes.size() * word_bits) return;
  nodes[bit / word_bits] = 1UL << (bit % word_bits);
  ::syscall(SYS_mbind, data, bytes, MPOL_PREFERRED, nodes.data(), nodes.size() * word_bits, 0);
}

}  // namespace xferkit::detail
