#include "platform/fingerprint.hpp"

#include <xferkit/results.hpp>

#include <filesystem>

#include "context/context_state.hpp"
#include "context/environment.hpp"
#include "doctor/facts.hpp"
#include "support/devices.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

/// A folder that stands for another machine's root.
class made_up_root : public temporary_folder {
 public:
  void put(const std::string& name, const std::string& text = "") const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    set_file_text(*this / name, text + "\n");
  }
};

DEVICE_CASE("The environment has every documented key, and does not change by itself", "") {
  const context& device = source.next();
  const auto environment = describe_environment(device);
  std::string keys;
  for (const auto& [key, value] : environment) {
    keys += key + " ";
    CHECK_FALSE(value.empty());
  }
  CHECK(
      keys ==
      "backend compiler compute_capability container cpu cuda_runtime driver ecc gpu gpu_uuid "
      "huge_pages iommu memory_clock_max mig numa os_kernel pcie_generation pcie_generation_max "
      "pcie_width pcie_width_max power_limit sm_clock_max threads vbios virtual_machine xferkit ");
  CHECK((environment.at("compute_capability") != "unavailable") == source.on_gpu());
  CHECK(describe_environment(device) == environment);
  require_no_pending_error(device);
}

TEST_CASE("The link is observed while copies are queued, and their memory is given back") {
  int copies = 0;
  host_device settings;
  settings.on_call = [&copies](const auto&) {
    ++copies;
    return host_device::fault::none;
  };
  const context device(settings, isolated());
  const detail::context_lock mine(&detail::access::state_of(device));
  const std::size_t room = mine->machine.memory.room(memory_kind::pinned);

  const int before = copies;
  int observations = 0;
  detail::load_link(mine->machine, 1e9, [&] {
    CHECK(copies - before > 16);
    ++observations;
    return false;
  });
  CHECK(observations == 1);
  CHECK(mine->machine.memory.room(memory_kind::pinned) == room);
}

TEST_CASE("A host is described from its files") {
  const made_up_root root;
  root.put("proc/cpuinfo", "model\t: 1\nmodel name\t: Made-up CPU: 9\nflags\t: sse hypervisor avx");
  root.put("proc/sys/kernel/osrelease", "6.8.0");
  root.put("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never");
  root.put("sys/kernel/iommu_groups/0/type", "identity");
  root.put(".dockerenv");
  const auto host = detail::describe_host(root.path());
  CHECK(host.at("cpu") == "Made-up CPU: 9");
  CHECK(host.at("virtual_machine") == "yes");
  CHECK(host.at("os_kernel") == "6.8.0");
  CHECK(host.at("huge_pages") == "madvise");
  CHECK(host.at("iommu") == "passthrough");
  CHECK(host.at("container") == "docker");

  root.put("sys/kernel/iommu_groups/0/type", "DMA-FQ");
  root.put("proc/cpuinfo", "CPU implementer\t: 0x41\nCPU part\t: 0xd4f");
  CHECK(detail::describe_host(root.path()).at("iommu") == "on");
  CHECK(detail::describe_host(root.path()).at("cpu") == "implementer 0x41, part 0xd4f");
}

TEST_CASE("A host whose files cannot be read is unavailable") {
  const made_up_root root;
  for (const auto& [key, value] : detail::describe_host(root.path())) {
    CAPTURE(key);
    CHECK((value == "unavailable") == (key != "compiler"));
  }
  CHECK(detail::describe_numa("0000:3b:00.0", {0}, root.path()) == "unavailable");
}

TEST_CASE("NUMA placement says how many usable CPUs are near, but not which") {
  const made_up_root root;
  const auto placement = [&](const std::vector<int>& cpus) {
    return detail::describe_numa("0000:3b:00.0", cpus, root.path());
  };
  root.put("sys/devices/system/node/online", "0");
  CHECK(placement({0}) == "one node");
  root.put("sys/devices/system/node/online", "0-1");
  CHECK(placement({0}) == "nodes 0-1");
  root.put("sys/bus/pci/devices/0000:3b:00.0/numa_node", "1");
  root.put("sys/bus/pci/devices/0000:3b:00.0/local_cpulist", "8-15");
  CHECK(placement({8, 9}) == "nodes 0-1, GPU on 1 with all of the usable CPUs");
  CHECK(placement({7, 8}) == "nodes 0-1, GPU on 1 with some of the usable CPUs");
  CHECK(placement({0, 1}) == "nodes 0-1, GPU on 1 with none of the usable CPUs");
}

TEST_CASE("NVIDIA's GPUs are counted on the PCI bus, and its other devices are not") {
  const made_up_root root;
  const auto add = [&](const std::string& id, const char* vendor, const char* kind) {
    root.put("sys/bus/pci/devices/" + id + "/vendor", vendor);
    root.put("sys/bus/pci/devices/" + id + "/class", kind);
  };
  add("0000:3b:00.0", "0x10de", "0x030200");
  add("0000:3b:00.1", "0x10de", "0x040300");
  add("0000:02:00.0", "0x1a03", "0x030000");
  doctor::machine_facts facts;
  doctor::look_for_driver(facts, root.path());
  CHECK(facts.nvidia_cards == 1U);
  CHECK(facts.kernel_driver == false);
  CHECK(facts.device_files == false);

  root.put("proc/driver/nvidia/version");
  root.put("dev/nvidiactl");
  doctor::look_for_driver(facts, root.path());
  CHECK(facts.kernel_driver == true);
  CHECK(facts.device_files == true);
}

}  // namespace
}  // namespace xferkit::test
