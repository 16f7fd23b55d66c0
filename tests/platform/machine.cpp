// What the library reads from /proc and /sys, on machines that exist only as folders.

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <filesystem>
#include <numeric>
#include <set>

#include "device/simulated/host_memory.hpp"
#include "memory/memory_source.hpp"
#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "platform/team.hpp"
#include "support/process.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

class fake_root : public test::temporary_folder {
 public:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    test::set_file_text(*this / name, text);
  }
};

TEST_CASE("the tightest cgroup limit counts, in either version") {
  const fake_root root;
  CHECK(!cpu_quota(root.path()));
  SECTION("version 2, set on a parent") {
    root.write("proc/self/cgroup", "0::/slurm/job:7/step\n");
    root.write("sys/fs/cgroup/slurm/job:7/step/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/slurm/job:7/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/slurm/cpu.max", "6400000 100000\n");
    root.write("sys/fs/cgroup/slurm/memory.max", "1048576\n");
    CHECK(cpu_quota(root.path()) == 2);
    CHECK(usable_memory(root.path()) == mib);
  }
  SECTION("version 1, in a container that sees only its own group") {
    root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    CHECK(cpu_quota(root.path()) == 1);
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    CHECK(!cpu_quota(root.path()));
  }
}

TEST_CASE("a GPU's node and its allowed CPUs are found on synthetic topologies") {
  const fake_root root;
  const std::string gpu = "0000:9b:00.0";
  std::vector<int> all(128);
  std::iota(all.begin(), all.end(), 0);
  root.write("sys/devices/system/node/online", "0-1\n");
  root.write("sys/bus/pci/devices/" + gpu + "/numa_node", "1\n");
  root.write("sys/bus/pci/devices/" + gpu + "/local_cpulist", "32-63,96-127\n");

  CHECK(locate(gpu, all, root.path()).node == 1);
  CHECK(locate(gpu, all, root.path()).cpus.size() == 64);
  CHECK(locate(gpu, {0, 31, 32, 95, 96}, root.path()).cpus == std::vector{32, 96});
  const locality far = locate(gpu, {0, 1}, root.path());
  CHECK(far.node == 1);
  CHECK(far.cpus.empty());
  CHECK(!locate("0000:01:00.0", all, root.path()).node);
  root.write("sys/devices/system/node/online", "0\n");
  CHECK(!locate(gpu, all, root.path()).node);
}

TEST_CASE("workers keep to their CPUs, and the caller's affinity stays") {
  const std::vector<int> before = allowed_cpus();
  team workers(2, {{before.back()}});
  workers.employ(2);
  std::vector<int> seen;
  std::atomic<std::size_t> pending{0};
  const auto look = [](const void* to, std::size_t, std::size_t) {
    *static_cast<std::vector<int>*>(const_cast<void*>(to)) = allowed_cpus();
  };
  workers.post(urgency::compute, {look, &seen, 0, 1, &pending}, 1);
  while (pending != 0) std::this_thread::yield();
  CHECK(seen == std::vector{before.back()});
  CHECK(allowed_cpus() == before);
}

TEST_CASE("a pool runs each share once, also past its queue's capacity") {
  team workers(8, {});
  for (int round = 0; round < 20; ++round) {
    std::vector<int> counts(5000);
    workers.parallel_for(counts.size(), 1,
                         [&](std::size_t first, std::size_t) { ++counts[first]; });
    REQUIRE(std::count(counts.begin(), counts.end(), 1) == 5000);
  }
}

TEST_CASE("large pinned blocks are registered huge pages, and freed blocks are reused") {
  std::multiset<std::string> calls;
  bool registering_fails = false;
  host_device settings;
  settings.on_call = [&](std::string_view call) {
    calls.emplace(call);
    return call == "register" && registering_fails ? host_device::fault::error
                                                   : host_device::fault::none;
  };
  const auto device = std::make_shared<host_memory>(settings);
  memory_source source(device, {2 * mib, 0, 2});

  void* block = source.allocate_pooled(20 * mib);
  CHECK(device->probe(block).pinned_ahead >= 20 * mib);
  source.release_pooled(block, 20 * mib);
  CHECK(source.allocate_pooled(20 * mib - 5) == block);
  CHECK(calls == std::multiset<std::string>{"register"});
  source.release_pooled(block, 20 * mib - 5);
  source.empty_pool();
  CHECK(device->probe(block).kind == memory_kind::pageable);

  registering_fails = true;
  block = source.allocate_pooled(4 * mib);
  CHECK(calls.count("allocate_pinned") == 1);
  source.release_pooled(block, 4 * mib);
}

}  // namespace
}  // namespace xferkit::detail
