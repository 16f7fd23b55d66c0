#include "platform/locality.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/host_limits.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

int to_int(std::string_view text) {
  return static_cast<int>(std::strtol(std::string(text).c_str(), nullptr, 10));
}

/// Whether a list such as "0-15,32-47" holds `cpu`.
bool list_holds(std::string_view list, int cpu) {
  const auto spans = split(list, ',');
  return std::any_of(spans.begin(), spans.end(), [cpu](std::string_view span) {
    const auto ends = split(span, '-');
    return !span.empty() && to_int(ends.front()) <= cpu && cpu <= to_int(ends.back());
  });
}

}  // namespace

locality locate(const std::string& pci_id, const std::vector<int>& allowed,
                const std::string& root) {
  const std::string device = root + "/sys/bus/pci/devices/" + pci_id;
  const int node = to_int(read_line(device + "/numa_node").value_or("-1"));
  const std::string nodes = read_line(root + "/sys/devices/system/node/online").value_or("0");
  if (node < 0 || nodes.find_first_of(",-") == std::string::npos) return {};

  locality near{node, {}};
  const std::string local = read_line(device + "/local_cpulist").value_or("");
  std::copy_if(allowed.begin(), allowed.end(), std::back_inserter(near.cpus),
               [&](int cpu) { return list_holds(local, cpu); });
  return near;
}

void confine_this_thread(const std::vector<int>& cpus) {
  std::array<cpu_set_t, 8> mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  ::sched_setaffinity(0, sizeof mask, mask.data());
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
