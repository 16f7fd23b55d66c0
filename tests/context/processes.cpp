// Threads, forks and the end of the process. Hidden cases run in a child, started by a visible one.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <optional>

#include "support/cases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

// Constructed before CUDA starts, so destroyed after it has unloaded.
std::optional<context> global_context;
std::optional<std::vector<word, pinned_allocator<word>>> global_pinned;
kept<word> global_kept;

void use_globals_and_fork() {
  context& device = *global_context;
  static transform_case data(mib);
  global_pinned.emplace(1000, 7, pinned_allocator<word>(device));
  global_kept = device.keep(data.x);
  data.require_works(device, "pipelined:chunk=256KiB");

  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    std::exit(0);  // Destroys the globals in a process that has none of their threads.
  }
  CHECK(exit_status_of(child) == 0);
  data.require_works(device, "pipelined:chunk=256KiB");
}

void require_clean_exit(const std::string& name) {
  const child_outcome child = run_case_in_child(name);
  CAPTURE(child.output, child.errors);
  CHECK(child.status == 0);
  CHECK(child.errors.empty());
}

TEST_CASE("child: globals on the host device", "[.]") {
  global_context.emplace(host_device{}, isolated());
  use_globals_and_fork();
}

TEST_CASE("child: globals on the GPU", "[.]") {
  global_context.emplace(isolated());
  use_globals_and_fork();
}

DEVICE_CASE("A global context survives a fork and exits silently", "") {
  source.next();
  require_clean_exit(source.on_gpu() ? "child: globals on the GPU"
                                     : "child: globals on the host device");
}

TEST_CASE("child: a kernel faults during tuning", "[.]") {
  context device(isolated());
  transform_case data;
  const auto work = data.work([](chunk c, const word* x, word* y) {
    kernels::transform(c, x, y);
    if (c.begin > 0) kernels::trap(c.stream);
  });
  const error failure = require_error(errc::device_failure, {"sticky", "pipelined"},
                                      [&] { device.tune(work, racing({small_pipeline})); });
  CHECK(failure.details().sticky);
  CHECK(failure.details().cuda_status != 0);
  require_error(errc::device_failure, {"sticky"}, [&] { device.run(data.work()); });
  CHECK(data.untouched());
}

TEST_CASE("A kernel's fault stops tuning and is called sticky", "[gpu]") {
  shared_gpu();
  require_clean_exit("child: a kernel faults during tuning");
}

DEVICE_CASE("Threads may share a context", "") {
  context& device = source.next();
  std::vector<std::future<bool>> threads;
  for (const char* text : {"pageable", "zero_copy", small_pipeline}) {
    threads.push_back(std::async(std::launch::async, [&device, text] {
      transform_case data;
      for (int round = 0; round < 10; ++round) {
        data.clear();
        device.run(data.work(), plan::parse(text));
        if (!data.right()) return false;
      }
      return true;
    }));
  }
  for (auto& thread : threads) CHECK(thread.get());
}

TEST_CASE("A context works after it is moved") {
  transform_case data;
  context first(host_device{}, isolated());
  data.require_works(first, small_pipeline);
  context second(host_device{}, isolated());
  second = std::move(first);
  data.require_works(second, small_pipeline);
}

}  // namespace
}  // namespace xferkit::test
