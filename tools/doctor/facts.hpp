#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace xferkit {
class context;
}

namespace xferkit::doctor {

/// What was read and measured on a machine: plain data, from which the findings follow.
/// Whatever could not be read is empty. Rates are in bytes a second.
struct machine_facts {
  using count = std::optional<std::size_t>;
  using amount = std::optional<double>;
  using flag = std::optional<bool>;
  using text = std::optional<std::string>;

  std::map<std::string, std::string> environment;  ///< As in a result file.
  text host_name;
  text pci_id;
  text nvml_problem;

  text cuda_problem;  ///< Why no GPU could be opened. The next six help to find the cause.
  count nvidia_cards;
  flag kernel_driver;
  flag device_files;
  count cuda_driver_version;  ///< 13000 for 13.0; 0 without the driver's library.
  count cuda_runtime_version;
  text visible_devices;

  count link_generation;  ///< Under load.
  count link_width;
  count max_link_generation;  ///< Of the card in this slot.
  count max_link_width;
  count card_link_generation;  ///< Of the card in any slot.
  count card_link_width;

  amount upload_rate;  ///< From pinned memory.
  amount download_rate;
  amount duplex_rate;  ///< Each way, while both run.
  amount pageable_upload_rate;
  amount pageable_download_rate;
  amount one_thread_copy_rate;  ///< From pageable to pinned memory.
  amount all_threads_copy_rate;

  count threads;
  count gpu_node;      ///< Only where there are several NUMA nodes.
  count allowed_cpus;  ///< In the affinity mask.
  count near_cpus;     ///< Those of them on the GPU's node.

  count clock_samples;  ///< Readings under load. The next three count those with each cause.
  count power_cap_samples;
  count thermal_samples;
  count hardware_slowdown_samples;
  count sm_megahertz;  ///< The highest under load.
  count max_sm_megahertz;
  amount limit_watts;
  amount default_limit_watts;

  count other_processes;
  flag concurrent_managed;
};

/// Measures a context's GPU for about two seconds. Of the host device it only describes the host.
[[nodiscard]] machine_facts gather_facts(const context& device);

/// The same for CUDA's GPU of this number, or the current one. If there is none, the facts say
/// what the machine has of a driver instead.
[[nodiscard]] machine_facts gather_facts(std::optional<int> device = std::nullopt);

/// Fills in what sysfs, procfs and /dev under `root` show of NVIDIA's cards and kernel driver.
void look_for_driver(machine_facts& facts, const std::string& root = "");

/// What `xferkit doctor --json` writes: the facts, and the findings that follow from them.
[[nodiscard]] std::string to_json_text(const machine_facts& facts);
/// Reads the facts back. Throws `errc::bad_file`, calling the text `name`.
[[nodiscard]] machine_facts facts_from_json_text(const std::string& text,
                                                 const std::string& name = "machine facts");

}  // namespace xferkit::doctor
