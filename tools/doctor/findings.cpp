#include "doctor/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::doctor {
namespace {

using std::to_string;
using verdict = std::optional<finding>;

// Packet headers leave a sound link 75 to 90% of its signalling rate.
constexpr double least_share_of_link = 0.6;
constexpr double least_share_for_copying = 0.8;
constexpr double least_share_throttled = 0.1;
constexpr double least_share_of_top_clock = 0.6;

/// What the link signals under load, each way and after line coding.
std::optional<double> signalling_rate(const machine_facts& facts) {
  constexpr std::array lane_rates{0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9};
  const std::size_t generation = facts.link_generation.value_or(0);
  const std::size_t width = facts.link_width.value_or(0);
  if (generation == 0 || generation > lane_rates.size() || width == 0) return std::nullopt;
  return lane_rates[generation - 1] * static_cast<double>(width);
}

/// False where data is faster than the reported link, and so takes another way, such as NVLink-C2C.
bool data_crosses_pcie(const machine_facts& facts) {
  const auto signalled = signalling_rate(facts);
  return signalled && facts.upload_rate.value_or(0) <= 1.1 * *signalled;
}

std::string loaded_link(const machine_facts& facts) {
  return link_name(*facts.link_generation, *facts.link_width);
}

verdict link_below_capability(const machine_facts& facts) {
  if (!data_crosses_pcie(facts)) return std::nullopt;
  const std::size_t generation = *std::max(facts.max_link_generation, facts.link_generation);
  const std::size_t width = *std::max(facts.max_link_width, facts.link_width);
  if (facts.link_generation == generation && facts.link_width == width) return std::nullopt;
  return finding{"link_below_capability", severity::problem,
                 "The PCIe link has trained below its capability",
                 "Under load it runs at " + loaded_link(facts) + "; it can do " +
                     link_name(generation, width) + ".",
                 "Reseat the card and any riser, and check the slot's speed and lane sharing in "
                 "the firmware setup. On a rented machine, ask for another."};
}

verdict slot_below_card(const machine_facts& facts) {
  if (!data_crosses_pcie(facts) || !facts.max_link_generation || !facts.max_link_width)
    return std::nullopt;
  const std::size_t generation = *std::max(facts.card_link_generation, facts.max_link_generation);
  const std::size_t width = *std::max(facts.card_link_width, facts.max_link_width);
  if (facts.max_link_generation == generation && facts.max_link_width == width) return std::nullopt;
  return finding{"slot_below_card", severity::note, "The slot is slower than the card",
                 "The card can do " + link_name(generation, width) + ", but here at most " +
                     link_name(*facts.max_link_generation, *facts.max_link_width) + ".",
                 "Use a faster slot if there is one. In this one, a larger card does not make "
                 "transfers faster."};
}

verdict low_bandwidth(const machine_facts& facts) {
  const auto signalled = signalling_rate(facts);
  if (!signalled || !facts.upload_rate || !facts.download_rate) return std::nullopt;
  const double share = std::min(*facts.upload_rate, *facts.download_rate) / *signalled;
  if (share >= least_share_of_link) return std::nullopt;

  std::string remedy =
      "Look for other traffic through the same PCIe switch, a narrower link further up (lspci "
      "-tv), and memory on a far NUMA node.";
  const auto iommu = facts.environment.find("iommu");
  if (iommu != facts.environment.end() && iommu->second == "on")
    remedy += " The IOMMU translates every transfer here: try booting with iommu=pt.";
  return finding{"low_bandwidth", severity::problem, "Transfers are far slower than the link",
                 fmt::format("Pinned memory moves at {} up and {} down. The slower is {:.0f}% of "
                             "the {} that {} signals.",
                             readable_rate(*facts.upload_rate), readable_rate(*facts.download_rate),
                             100 * share, readable_rate(*signalled), loaded_link(facts)),
                 remedy};
}

verdict numa_placement(const machine_facts& facts) {
  if (!facts.gpu_node || !facts.near_cpus || facts.near_cpus >= facts.allowed_cpus)
    return std::nullopt;
  const std::string node = to_string(*facts.gpu_node);
  const std::string evidence =
      fmt::format("The GPU is on node {}, and so are {} of the {} CPUs that this process may use.",
                  node, *facts.near_cpus, *facts.allowed_cpus);
  const std::string remedy = "Start the program with numactl --cpunodebind=" + node +
                             " --preferred=" + node +
                             ", or ask the batch system for CPUs next to the GPU.";
  if (*facts.near_cpus == 0) {
    return finding{"far_numa_node", severity::problem,
                   "The process runs on a NUMA node far from the GPU", evidence, remedy};
  }
  return finding{"numa_unbound", severity::note,
                 "The program's own data may land on a NUMA node far from the GPU", evidence,
                 remedy};
}

verdict throttling(const machine_facts& facts) {
  const std::size_t readings = facts.clock_samples.value_or(0);
  std::vector<std::string> causes;
  std::vector<std::string> remedies;
  const auto consider = [&](machine_facts::count samples, const char* cause, const char* remedy) {
    if (static_cast<double>(samples.value_or(0)) <=
        least_share_throttled * static_cast<double>(readings))
      return;
    causes.push_back(fmt::format("{} in {}", cause, *samples));
    remedies.emplace_back(remedy);
  };
  consider(facts.thermal_samples, "heat", "Check the fans, the airflow and the inlet temperature.");
  consider(facts.hardware_slowdown_samples, "the board's own protection",
           "Check the power supply, its cables and the cooling.");
  consider(facts.power_cap_samples, "the power limit",
           "See what else loads the card, and whether its power limit can be raised.");
  if (causes.empty()) return std::nullopt;
  return finding{"throttling", severity::problem, "The GPU is throttled, even by transfers alone",
                 fmt::format("Of {} readings, the clocks were held down by {}.", readings,
                             detail::join(causes, " and by ")),
                 detail::join(remedies, " ")};
}

verdict low_clock(const machine_facts& facts) {
  if (!facts.sm_megahertz || !facts.max_sm_megahertz || throttling(facts)) return std::nullopt;
  if (static_cast<double>(*facts.sm_megahertz) >=
      least_share_of_top_clock * static_cast<double>(*facts.max_sm_megahertz))
    return std::nullopt;
  return finding{"low_clock", severity::note, "The GPU's clock stays low",
                 fmt::format("During transfers it reached {} of {} MHz.", *facts.sm_megahertz,
                             *facts.max_sm_megahertz),
                 "Run nvidia-smi -q -d CLOCK while a kernel runs. If the clock is still low, an "
                 "administrator may have locked it."};
}

verdict lowered_power_limit(const machine_facts& facts) {
  if (!facts.limit_watts || facts.limit_watts >= facts.default_limit_watts) return std::nullopt;
  return finding{"lowered_power_limit", severity::note, "The power limit is below the default",
                 fmt::format("It is {:.0f} W; the card's default is {:.0f} W.", *facts.limit_watts,
                             *facts.default_limit_watts),
                 "Expect heavy kernels to be slower than on other cards of this model. An "
                 "administrator can change it with nvidia-smi -pl."};
}

verdict other_processes(const machine_facts& facts) {
  const std::size_t others = facts.other_processes.value_or(0);
  if (others == 0) return std::nullopt;
  return finding{"other_processes", severity::problem, "The GPU is shared",
                 fmt::format("{} other {} a CUDA context on it.", others,
                             others == 1 ? "process has" : "processes have"),
                 "nvidia-smi lists them. Wait for them, or choose another GPU with "
                 "CUDA_VISIBLE_DEVICES, before you trust any timing."};
}

verdict too_few_cores(const machine_facts& facts) {
  if (!facts.threads || !facts.upload_rate || !facts.all_threads_copy_rate ||
      facts.one_thread_copy_rate.value_or(0) <= 0)
    return std::nullopt;
  const double needed = std::ceil(*facts.upload_rate / *facts.one_thread_copy_rate);
  if (*facts.all_threads_copy_rate >= least_share_for_copying * *facts.upload_rate ||
      static_cast<double>(*facts.threads) >= needed)
    return std::nullopt;
  return finding{
      "too_few_cores", severity::problem,
      "There are too few cores to feed the link from pageable memory",
      fmt::format("With {} usable, the host copies {}; the link takes {}.", *facts.threads,
                  readable_rate(*facts.all_threads_copy_rate), readable_rate(*facts.upload_rate)),
      fmt::format(
          "Give the process at least {:.0f} cores (see its affinity mask and its container's CPU "
          "quota), or keep the data in pinned memory, which needs no copying.",
          needed)};
}

verdict no_concurrent_managed(const machine_facts& facts) {
  if (facts.concurrent_managed.value_or(true)) return std::nullopt;
  return finding{"no_concurrent_managed", severity::problem,
                 "Managed memory cannot be prefetched, or touched while a kernel runs",
                 "CUDA reports concurrentManagedAccess = 0, as it does under WSL and on Jetson.",
                 "Keep data in pinned or pageable memory, or run on Linux itself."};
}

verdict no_nvml(const machine_facts& facts) {
  if (!facts.nvml_problem) return std::nullopt;
  return finding{"no_nvml", severity::note,
                 "The link, throttling and other processes were not checked",
                 "NVML gave no answer: " + *facts.nvml_problem + ".",
                 "Install the driver's libnvidia-ml.so.1. In a container, add 'utility' to "
                 "NVIDIA_DRIVER_CAPABILITIES."};
}

verdict not_measured(const machine_facts& facts) {
  if (!facts.pci_id || facts.upload_rate) return std::nullopt;
  return finding{"not_measured", severity::note, "Bandwidth was not measured",
                 "There was no room for the test's pinned and device memory.",
                 "Free some of the GPU's memory, or raise xferkit's memory limits."};
}

}  // namespace

std::vector<finding> diagnose(const machine_facts& facts) {
  if (facts.cuda_problem) return {explain_missing_gpu(facts)};
  std::vector<finding> found;
  for (const auto rule : {link_below_capability, slot_below_card, low_bandwidth, numa_placement,
                          throttling, low_clock, lowered_power_limit, other_processes,
                          too_few_cores, no_concurrent_managed, no_nvml, not_measured}) {
    if (verdict result = rule(facts)) found.push_back(std::move(*result));
  }
  std::stable_partition(found.begin(), found.end(),
                        [](const finding& each) { return each.severity == severity::problem; });
  return found;
}

std::string readable_rate(double bytes_per_second) {
  return fmt::format("{:.1f} GB/s", bytes_per_second / 1e9);
}

std::string link_name(std::size_t generation, std::size_t width) {
  return fmt::format("PCIe {} x{}", generation, width);
}

}  // namespace xferkit::doctor
