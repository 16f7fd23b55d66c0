#include <xferkit/context.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "context/context_state.hpp"
#include "context/environment.hpp"
#include "doctor/facts.hpp"
#include "plan/calibrate.hpp"
#include "platform/host_limits.hpp"

namespace xferkit::doctor {
namespace {

constexpr double load_seconds = 1.5;
constexpr int calibrations = 5;

std::string pci_folder(const std::string& root) {
  return root + "/sys/bus/pci/devices/";
}

machine_facts::text this_host_name() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) return std::nullopt;
  return name.data();
}

machine_facts::amount in_watts(std::optional<unsigned> milliwatts) {
  if (!milliwatts) return std::nullopt;
  return *milliwatts / 1000.0;
}

/// Keeps the best of several rounds, since whatever else runs can only slow one down.
void measure_rates(detail::engine& machine, machine_facts& facts) {
  const auto keep_best = [](machine_facts::amount& best, double rate) {
    best = std::max(best.value_or(0), rate);
  };
  for (int round = 0; round < calibrations; ++round) {
    const detail::machine_rates rates = detail::calibrate(machine);
    if (!rates.measured) return;
    keep_best(facts.upload_rate, rates.up);
    keep_best(facts.download_rate, rates.down);
    keep_best(facts.duplex_rate, rates.duplex);
    keep_best(facts.pageable_upload_rate, rates.pageable_up);
    keep_best(facts.pageable_download_rate, rates.pageable_down);
    keep_best(facts.one_thread_copy_rate, rates.copy_one_thread);
    keep_best(facts.all_threads_copy_rate, rates.copy_all_threads);
  }
}

void sample_clocks(const detail::nvml_gpu& card, machine_facts& facts) {
  const auto tally = [](machine_facts::count& samples, bool holds) {
    samples = samples.value_or(0) + (holds ? 1 : 0);
  };
  if (const auto reasons = card.reasons()) {
    tally(facts.clock_samples, true);
    tally(facts.power_cap_samples, reasons->power_cap());
    tally(facts.thermal_samples, reasons->thermal());
    tally(facts.hardware_slowdown_samples, reasons->hardware());
  }
  const machine_facts::count now = card.clock_megahertz(detail::nvml_api::clock::sm);
  facts.sm_megahertz = std::max(facts.sm_megahertz, now);
}

detail::link_state watch_under_load(detail::engine& machine, const detail::nvml_gpu& card,
                                    machine_facts& facts) {
  detail::link_state link;
  try {
    detail::load_link(machine, load_seconds, [&] {
      link.observe(card);
      sample_clocks(card, facts);
      return true;
    });
  } catch (const error& failure) {
    // A card that others have filled is worth a diagnosis too.
    if (failure.code() != errc::out_of_memory) throw;
  }
  facts.link_generation = link.generation;
  facts.link_width = link.width;
  return link;
}

void read_card(const detail::nvml_gpu& card, machine_facts& facts) {
  facts.max_link_generation = card.max_link_generation();
  facts.max_link_width = card.max_link_width();
  facts.card_link_generation = card.card_link_generation();
  facts.max_sm_megahertz = card.max_clock_megahertz(detail::nvml_api::clock::sm);
  facts.limit_watts = in_watts(card.enforced_limit_milliwatts());
  facts.default_limit_watts = in_watts(card.default_limit_milliwatts());
  // Under MIG the list covers every instance. In a container it may lack this process.
  if (const auto processes = card.compute_processes(); processes && card.mig_enabled() != true)
    facts.other_processes = std::max(*processes, 1U) - 1;
}

void read_placement(const detail::engine& machine, machine_facts& facts) {
  const std::string& pci_id = machine.device.description.pci_id;
  facts.pci_id = pci_id;
  if (const auto lanes = detail::read_line(pci_folder("") + pci_id + "/max_link_width")) {
    // A virtual slot may claim 0 or 255 lanes.
    const unsigned long width = std::strtoul(lanes->c_str(), nullptr, 10);
    if (width >= 1 && width <= 16) facts.card_link_width = width;
  }
  if (machine.near.node) {
    facts.gpu_node = static_cast<std::size_t>(*machine.near.node);
    facts.near_cpus = machine.near.cpus.size();
  }
}

machine_facts host_facts(std::size_t threads) {
  machine_facts facts;
  facts.host_name = this_host_name();
  facts.threads = threads;
  facts.allowed_cpus = detail::allowed_cpus().size();
  return facts;
}

machine_facts facts_without_gpu(const std::string& problem) {
  machine_facts facts = host_facts(detail::usable_threads());
  facts.environment = detail::describe_machine({}, *facts.threads, {});
  facts.cuda_problem = problem;
  facts.cuda_driver_version = static_cast<std::size_t>(detail::cuda_driver_version());
  facts.cuda_runtime_version = static_cast<std::size_t>(detail::cuda_runtime_version());
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) facts.visible_devices = visible;
  if (const detail::nvml library; !library.available()) facts.nvml_problem = library.problem();
  look_for_driver(facts);
  return facts;
}

}  // namespace

void look_for_driver(machine_facts& facts, const std::string& root) {
  const auto permits = [&root](const char* path, int mode) {
    return ::access((root + path).c_str(), mode) == 0;
  };
  // Under WSL the GPU is reached through Windows: there is neither a PCI device nor a module.
  const bool through_windows = permits("/dev/dxg", F_OK);
  facts.kernel_driver = through_windows || permits("/proc/driver/nvidia", F_OK) ||
                        permits("/sys/module/nvidia", F_OK);
  facts.device_files = through_windows || permits("/dev/nvidiactl", R_OK | W_OK);

  const auto devices = detail::folder_entries(pci_folder(root));
  if (!devices || through_windows) return;
  facts.nvidia_cards = std::count_if(devices->begin(), devices->end(), [&](const std::string& id) {
    const std::string device = pci_folder(root) + id;
    const bool display = detail::read_line(device + "/class").value_or("").rfind("0x03", 0) == 0;
    return display && detail::read_line(device + "/vendor") == "0x10de";
  });
}

machine_facts gather_facts(const context& device) {
  const detail::context_lock mine(&detail::access::state_of(device));
  detail::engine& machine = mine->machine;
  const detail::device_description& gpu = machine.device.description;
  machine_facts facts = host_facts(machine.info.threads);
  if (gpu.is_host()) {
    facts.environment = detail::describe_machine(gpu, machine.info.threads, {});
    return facts;
  }

  const detail::nvml library;
  detail::link_state link;
  if (const auto card = library.find(gpu.uuid, gpu.pci_id)) {
    link = watch_under_load(machine, *card, facts);
    read_card(*card, facts);
  } else {
    facts.nvml_problem = library.available() ? "it does not know this GPU" : library.problem();
  }
  measure_rates(machine, facts);
  read_placement(machine, facts);
  facts.concurrent_managed = gpu.capabilities.concurrent_managed;
  facts.environment = detail::describe_machine(gpu, machine.info.threads, link);
  return facts;
}

machine_facts gather_facts(std::optional<int> device) {
  context_options options;
  options.device = device;
  std::optional<context> opened;
  try {
    opened.emplace(options);
  } catch (const error& failure) {
    // A card that is full, or held exclusively, fails to open with other codes than `no_device`.
    const errc code = failure.code();
    if (code != errc::no_device && code != errc::device_failure && code != errc::out_of_memory)
      throw;
    return facts_without_gpu(failure.what());
  }
  return gather_facts(*opened);
}

}  // namespace xferkit::doctor
