#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "platform/fingerprint.hpp"
#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

bool path_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::optional<std::string> read_setting(const std::string& path) {
  std::string line(trim(read_line(path).value_or("")));
  if (line.empty()) return std::nullopt;
  return line;
}

/// The first CPU's value for `key`.
std::optional<std::string> cpu_info(const std::string& root, std::string_view key) {
  std::ifstream file(root + "/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = line;
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos || trim(text.substr(0, colon)) != key) continue;
    if (const auto value = trim(text.substr(colon + 1)); !value.empty()) return std::string(value);
  }
  return std::nullopt;
}

std::string cpu_model(const std::string& root) {
  if (auto name = cpu_info(root, "model name")) return *name;
  // Arm kernels give only numbers.
  const auto maker = cpu_info(root, "CPU implementer");
  const auto part = cpu_info(root, "CPU part");
  return maker && part ? "implementer " + *maker + ", part " + *part : unavailable;
}

/// The chosen word of `always [madvise] never`.
std::string huge_page_mode(const std::string& root) {
  const std::string modes =
      read_setting(root + "/sys/kernel/mm/transparent_hugepage/enabled").value_or("");
  const std::size_t open = modes.find('[');
  const std::size_t close = modes.find(']', open);
  return close == std::string::npos ? unavailable : modes.substr(open + 1, close - open - 1);
}

std::string iommu_mode(const std::string& root) {
  const std::string groups = root + "/sys/kernel/iommu_groups";
  const auto names = folder_entries(groups);
  if (!names) return unavailable;
  if (names->empty()) return "off";
  // A few devices may be translated on a machine that passes the rest through, and the reverse.
  const auto direct = std::count_if(names->begin(), names->end(), [&](const std::string& name) {
    return read_setting(groups + "/" + name + "/type") == "identity";
  });
  return 2 * static_cast<std::size_t>(direct) > names->size() ? "passthrough" : "on";
}

std::string virtual_machine(const std::string& root) {
  if (path_exists(root + "/sys/hypervisor/type")) return "yes";
  const auto flags = cpu_info(root, "flags");
  if (!flags) return unavailable;
  const auto words = split(*flags, ' ');
  return std::count(words.begin(), words.end(), "hypervisor") > 0 ? "yes" : "no";
}

std::string container_kind(const std::string& root) {
  if (path_exists(root + "/.singularity.d")) return "apptainer";
  if (path_exists(root + "/run/.containerenv")) return "podman";
  if (path_exists(root + "/.dockerenv")) return "docker";
  if (auto named = read_setting(root + "/run/systemd/container")) return *named;
  const auto group = read_line(root + "/proc/self/cgroup");
  if (!group) return unavailable;
  if (group->find("kubepods") != std::string::npos) return "kubernetes";
  return "none detected";
}

std::string compiler_name() {
#ifdef __clang__
  return "Clang " + std::to_string(__clang_major__) + "." + std::to_string(__clang_minor__) + "." +
         std::to_string(__clang_patchlevel__);
#elif defined(__NVCOMPILER)
  return "NVHPC " + std::to_string(__NVCOMPILER_MAJOR__) + "." +
         std::to_string(__NVCOMPILER_MINOR__);
#else
  return "GCC " __VERSION__;
#endif
}

}  // namespace

std::optional<std::vector<std::string>> folder_entries(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder) return std::nullopt;
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

fingerprint describe_host(const std::string& root) {
  return {{"cpu", cpu_model(root)},
          {"huge_pages", huge_page_mode(root)},
          {"iommu", iommu_mode(root)},
          {"virtual_machine", virtual_machine(root)},
          {"container", container_kind(root)},
          {"os_kernel", read_setting(root + "/proc/sys/kernel/osrelease").value_or(unavailable)},
          {"compiler", compiler_name()}};
}

std::string describe_numa(const std::string& pci_id, const std::vector<int>& allowed,
                          const std::string& root) {
  const auto nodes = read_setting(root + "/sys/devices/system/node/online");
  if (!nodes) return unavailable;
  if (nodes->find_first_of(",-") == std::string::npos) return "one node";

  const locality near = locate(pci_id, allowed, root);
  if (!near.node) return "nodes " + *nodes;
  // Not the CPUs' numbers: a batch system hands out different ones to each job.
  const char* share = near.cpus.size() == allowed.size() ? "all" : "some";
  return "nodes " + *nodes + ", GPU on " + std::to_string(*near.node) + " with " +
         (near.cpus.empty() ? "none" : share) + " of the usable CPUs";
}

}  // namespace xferkit::detail
