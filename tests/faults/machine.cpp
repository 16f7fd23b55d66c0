// A context is a good guest on a shared machine, and a slow start does not mislead it.

#include <xferkit/xferkit.hpp>

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <future>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "platform/host_limits.hpp"
#include "support/devices.hpp"
#include "support/kernels.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

using namespace std::chrono_literals;

std::set<std::string> thread_ids() {
  std::set<std::string> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(task.path().filename());
  }
  return ids;
}

std::set<std::string> threads_since(const std::set<std::string>& before) {
  std::set<std::string> ids = thread_ids();
  for (const std::string& id : before) ids.erase(id);
  return ids;
}

/// A thread's state and its counts of context switches: they stay the same while it sleeps.
std::string activity_of(const std::string& id) {
  const std::string text = file_text("/proc/self/task/" + id + "/status");
  return text.substr(text.find("State:\t") + 7, 1) + text.substr(text.find("voluntary_ctxt"));
}

/// Whether all these threads come to sleep through a while without waking once.
bool fall_asleep(const std::set<std::string>& ids) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (std::chrono::steady_clock::now() < deadline) {
    std::map<std::string, std::string> before;
    for (const std::string& id : ids) before[id] = activity_of(id);
    std::this_thread::sleep_for(200ms);
    if (std::all_of(ids.begin(), ids.end(), [&](const std::string& id) {
          return before[id].front() == 'S' && activity_of(id) == before[id];
        })) {
      return true;
    }
  }
  return false;
}

/// The threads there are, including any that a sanitizer adds when the first one starts.
std::set<std::string> threads_so_far() {
  std::thread([] {}).join();
  return thread_ids();
}

TEST_CASE("An idle context sleeps") {
  const auto before = threads_so_far();
  context device(host_device{}, isolated());
  const std::vector<word> x = seeded(300'000, 1);
  std::vector<word> y(x.size());
  device.submit(transform_job(x, y), plan::parse("pipelined:chunk=256KiB,threads=8")).wait();

  const auto started = threads_since(before);
  REQUIRE(started.size() >= 2);
  CHECK(fall_asleep(started));

  y.assign(y.size(), 0);
  device.run(transform_job(x, y), plan::parse("pipelined:chunk=256KiB,threads=8"));
  CHECK(y == transformed(x));
}

/// How many threads a context starts when it asks for far more than the `cpus` that it may use.
std::size_t threads_started_on(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  if (::sched_setaffinity(0, sizeof mask, &mask) != 0) throw std::runtime_error("no affinity");

  const auto before = threads_so_far();
  context_options greedy = isolated();
  greedy.threads = 128;
  context device(host_device{}, greedy);
  const std::vector<word> x = seeded(300'000, 1);
  std::vector<word> y(x.size());
  const auto work =
      job("greedy", x.size(), in(x).split(), out(y).split()).cpu(kernels::transform).allow_hybrid();
  for (const char* text : {"pipelined:chunk=256KiB,threads=64", "pinned:via=staged,threads=64",
                           "hybrid:cpu=all,chunk=16KiB,threads=64"}) {
    device.run(work, plan::parse(text));
  }
  device.copy(x, y);
  return threads_since(before).size();
}

TEST_CASE("A context starts no more threads than its CPUs can keep busy") {
  std::vector<int> cpus = detail::allowed_cpus();
  for (const std::size_t count : {2U, 1U}) {
    cpus.resize(std::min(count, cpus.size()));
    CAPTURE(cpus.size());
    // The caller is one busy thread, and the host device adds one that stands for the GPU.
    CHECK(std::async(std::launch::async, threads_started_on, cpus).get() <= cpus.size());
  }
}

TEST_CASE("A slow first launch is reported and is charged to no plan") {
  // Each chunk costs so much that the plan with the fewest wins on any machine.
  constexpr auto chunk_cost = 10ms;
  constexpr auto loading = 1s;
  const std::vector<word> x = seeded(4096, 1);
  std::vector<word> y(x.size());
  std::vector<plan> plans{plan::parse("pipelined:chunk=4KiB,ramp=0"), plan("pinned")};

  for (int order = 0; order < 2; ++order) {
    bool loaded = false;
    const auto work = job("slow start", x.size(), in(x).split(), out(y).split())
                          .cpu([&](chunk c, const word* from, word* to) {
                            if (!std::exchange(loaded, true)) std::this_thread::sleep_for(loading);
                            std::this_thread::sleep_for(chunk_cost);
                            kernels::transform(c, from, to);
                          });
    tune_options options;
    options.plans = plans;
    const report found = context(host_device{}, isolated()).tune(work, options);
    CAPTURE(found);
    CHECK(found.best().plan.policy() != "pipelined");
    CHECK(found.first_call_seconds > 0.5);
    CHECK(found.kernel_seconds < 0.5);
    for (const candidate& raced : found.candidates) {
      if (raced.plan.policy() != "pipelined") CHECK(raced.median_seconds < 0.5);
    }
    std::reverse(plans.begin(), plans.end());
  }
}

}  // namespace
}  // namespace xferkit::test
