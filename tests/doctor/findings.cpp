#include "doctor/findings.hpp"

#include <filesystem>
#include <sstream>

#include "doctor/print.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {
namespace {

using doctor::machine_facts;

/// A sound machine with made-up figures.
machine_facts sound_machine() {
  machine_facts facts;
  facts.environment = {{"gpu", "Made-up GPU"}, {"iommu", "off"}};
  facts.pci_id = "0000:3b:00.0";
  facts.link_generation = facts.max_link_generation = facts.card_link_generation = 5;
  facts.link_width = facts.max_link_width = facts.card_link_width = 16;
  facts.upload_rate = facts.download_rate = facts.duplex_rate = 50e9;
  facts.one_thread_copy_rate = 8e9;
  facts.all_threads_copy_rate = 90e9;
  facts.threads = facts.allowed_cpus = facts.near_cpus = 16;
  facts.gpu_node = 1;
  facts.clock_samples = 100;
  facts.power_cap_samples = facts.thermal_samples = facts.hardware_slowdown_samples = 0;
  facts.sm_megahertz = facts.max_sm_megahertz = 2000;
  facts.limit_watts = facts.default_limit_watts = 700;
  facts.other_processes = 0;
  facts.concurrent_managed = true;
  return facts;
}

std::string finding_ids(const machine_facts& facts) {
  std::string ids;
  for (const doctor::finding& each : doctor::diagnose(facts))
    ids += (ids.empty() ? "" : " ") + each.id;
  return ids;
}

void check_only_finding(const machine_facts& facts, const std::string& id,
                        const std::string& evidence, const std::string& remedy) {
  REQUIRE(finding_ids(facts) == id);
  const doctor::finding found = doctor::diagnose(facts).front();
  CAPTURE(found.evidence, found.remedy);
  CHECK(contains(found.evidence, evidence));
  CHECK(contains(found.remedy, remedy));
}

TEST_CASE("Each fault gives its own finding, with evidence and a remedy") {
  machine_facts facts = sound_machine();
  REQUIRE(finding_ids(facts).empty());

  SECTION("half the lanes, at the rate that they allow") {
    facts.link_width = 8;
    facts.upload_rate = facts.download_rate = 26e9;
    check_only_finding(facts, "link_below_capability", "PCIe 5 x8; it can do PCIe 5 x16", "riser");
  }
  SECTION("an older slot") {
    facts.link_generation = facts.max_link_generation = 4;
    facts.upload_rate = facts.download_rate = 25e9;
    check_only_finding(facts, "slot_below_card", "at most PCIe 4 x16", "faster slot");
  }
  SECTION("one slow direction behind an IOMMU") {
    facts.download_rate = 12.6e9;
    facts.environment["iommu"] = "on";
    check_only_finding(facts, "low_bandwidth", "20% of the 63.0 GB/s", "iommu=pt");
  }
  SECTION("no CPU near the GPU") {
    facts.near_cpus = 0;
    check_only_finding(facts, "far_numa_node", "0 of the 16", "--cpunodebind=1");
  }
  SECTION("CPUs on every node") {
    facts.near_cpus = 8;
    check_only_finding(facts, "numa_unbound", "8 of the 16", "--cpunodebind=1");
  }
  SECTION("heat, which also explains a low clock") {
    facts.thermal_samples = 80;
    facts.sm_megahertz = 500;
    check_only_finding(facts, "throttling", "heat in 80", "fans");
  }
  SECTION("a locked clock") {
    facts.sm_megahertz = 500;
    check_only_finding(facts, "low_clock", "500 of 2000 MHz", "locked");
  }
  SECTION("a lowered power limit") {
    facts.limit_watts = 350;
    check_only_finding(facts, "lowered_power_limit", "350 W", "nvidia-smi");
  }
  SECTION("neighbours") {
    facts.other_processes = 2;
    check_only_finding(facts, "other_processes", "2 other processes", "CUDA_VISIBLE_DEVICES");
  }
  SECTION("two cores") {
    facts.threads = 2;
    facts.all_threads_copy_rate = 15e9;
    check_only_finding(facts, "too_few_cores", "15.0 GB/s", "at least 7 cores");
  }
  SECTION("no concurrent managed access") {
    facts.concurrent_managed = false;
    check_only_finding(facts, "no_concurrent_managed", "WSL", "pinned");
  }
  SECTION("no NVML") {
    facts.nvml_problem = "it is absent";
    check_only_finding(facts, "no_nvml", "it is absent", "libnvidia-ml");
  }
  SECTION("no room to measure") {
    facts.upload_rate = facts.download_rate = std::nullopt;
    check_only_finding(facts, "not_measured", "no room", "Free");
  }
}

TEST_CASE("What only resembles a fault gives no finding") {
  machine_facts facts = sound_machine();
  SECTION("nothing is known") {
    facts = {};
  }
  SECTION("one throttled reading") {
    facts.power_cap_samples = 1;
  }
  SECTION("data takes a faster way than PCIe") {
    facts.link_generation = 4;
    facts.link_width = 1;
  }
  SECTION("two cores are enough for a slow link") {
    facts.link_generation = facts.max_link_generation = facts.card_link_generation = 3;
    facts.upload_rate = facts.download_rate = 12e9;
    facts.threads = 2;
    facts.all_threads_copy_rate = 15e9;
  }
  CHECK(finding_ids(facts).empty());
}

TEST_CASE("Without a GPU, the first missing piece is named") {
  machine_facts facts;
  facts.cuda_problem = "no usable GPU";
  facts.nvidia_cards = facts.cuda_driver_version = 0;
  facts.kernel_driver = facts.device_files = false;
  facts.cuda_runtime_version = 13010;
  facts.visible_devices = "";
  CHECK(finding_ids(facts) == "no_card");
  facts.nvidia_cards = 1;
  CHECK(finding_ids(facts) == "no_kernel_driver");
  facts.kernel_driver = true;
  CHECK(finding_ids(facts) == "no_driver_library");
  facts.cuda_driver_version = 12040;
  check_only_finding(facts, "old_driver", "CUDA 12.4, and xferkit was built with 13.1", "CUDA 12");
  facts.cuda_driver_version = 13000;
  CHECK(finding_ids(facts) == "no_device_files");
  facts.device_files = true;
  CHECK(finding_ids(facts) == "gpu_hidden");
  facts.visible_devices.reset();
  CHECK(finding_ids(facts) == "no_gpu");
}

TEST_CASE("Facts survive as text") {
  machine_facts facts = sound_machine();
  facts.other_processes = 3;
  const std::string text = doctor::to_json_text(facts);
  const machine_facts copy = doctor::facts_from_json_text(text);
  CHECK(doctor::to_json_text(copy) == text);
  CHECK(copy.upload_rate == 50e9);
  CHECK_FALSE(copy.nvml_problem);
  CHECK(finding_ids(copy) == "other_processes");
  require_error(errc::bad_file, {"rank 3", "threads"}, [] {
    return doctor::facts_from_json_text(
        R"({"format": 1, "environment": {}, "facts": {"threads": "many"}})", "rank 3");
  });
}

TEST_CASE("The printed diagnosis has problems first, the verdict last, and no control codes") {
  machine_facts facts = sound_machine();
  facts.environment["gpu"] = "\x1b[2J";
  facts.limit_watts = 350;
  facts.other_processes = 1;
  std::ostringstream stream;
  doctor::print(stream, facts);
  const std::string text = stream.str();
  CHECK(text.find("Problem: The GPU is shared") < text.find("Note: The power limit"));
  CHECK(text.substr(text.rfind("Found")) == "Found 1 problem and 1 note.\n");
  CHECK_FALSE(contains(text, "\x1b"));
}

// Each file in machines/ is what `xferkit doctor --json` wrote on a real machine.
TEST_CASE("Recorded machines keep their findings") {
  int machines = 0;
  for (const auto& file : std::filesystem::directory_iterator(XFERKIT_MACHINES)) {
    CAPTURE(file.path().string());
    std::string ids;
    for (const auto& each : detail::json_value::read(file.path()).at("findings").elements())
      ids += (ids.empty() ? "" : " ") + each.at("id").text();
    CHECK(finding_ids(doctor::facts_from_json_text(file_text(file.path()))) == ids);
    ++machines;
  }
  CHECK(machines > 0);
}

TEST_CASE("A recorded GPU machine shows each fault that is put into it") {
  int machines = 0;
  for (const auto& file : std::filesystem::directory_iterator(XFERKIT_MACHINES)) {
    const machine_facts recorded = doctor::facts_from_json_text(file_text(file.path()));
    if (!recorded.upload_rate || !recorded.link_width) continue;
    ++machines;
    const auto check_shows = [&](const char* id, auto alter) {
      CAPTURE(file.path().string(), id);
      machine_facts facts = recorded;
      alter(facts);
      CHECK(contains(finding_ids(facts), id));
    };
    check_shows("link_below_capability", [](machine_facts& facts) {
      *facts.link_width /= 2;
      *facts.upload_rate /= 2;
    });
    check_shows("low_bandwidth", [](machine_facts& facts) { *facts.download_rate /= 3; });
    check_shows("throttling",
                [](machine_facts& facts) { facts.thermal_samples = facts.clock_samples = 100; });
    check_shows("too_few_cores", [](machine_facts& facts) {
      facts.threads = 1;
      facts.all_threads_copy_rate = facts.one_thread_copy_rate = *facts.upload_rate / 2;
    });
  }
  if (machines == 0) SKIP("tests/doctor/machines has no recording of a machine with a GPU");
}

}  // namespace
}  // namespace xferkit::test
