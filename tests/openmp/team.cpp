// The application's OpenMP team, and its binding of threads.

#include <sys/wait.h>
#include <unistd.h>

#include "platform/host_limits.hpp"
#include "support/cases.hpp"
#include "support/spawn.hpp"

// From <omp.h>, which clang-tidy does not bring along.
extern "C" {
int omp_get_level();
int omp_get_num_procs();
}

namespace xferkit::test {
namespace {

int own_value = 0;
#pragma omp threadprivate(own_value)

DEVICE_CASE("A job's function runs outside any region, and the program's team is left alone", "") {
  context& device = source.next();
#pragma omp parallel num_threads(4)
  own_value = 1;
  transform_case data(4 * mib);
  int deepest = 0;
  device.run(data.work([&](chunk c, const word* x, word* y) {
    deepest = std::max(deepest, omp_get_level());
    kernels::transform(c, x, y);
  }),
             plan("pipelined"));
  CHECK(data.right());
  CHECK(deepest == 0);
  int kept_values = 0;
#pragma omp parallel num_threads(4) reduction(+ : kept_values)
  kept_values += own_value;
  CHECK(kept_values == 4);
}

TEST_CASE("child: a region after a fork", "[.]") {
  context device(host_device{}, isolated());
  transform_case(4 * mib).require_works(device, "pipelined");
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    ++threads;
    ::_exit(threads);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 2));
}

TEST_CASE("A run starts no team, so a forked child can have one") {
  const child_outcome child = run_case_in_child("child: a region after a fork");
  CAPTURE(child.output);
  CHECK(child.status == 0);
}

DEVICE_CASE("Calls from inside a parallel region are right", "") {
  context& device = source.next();
  int wrong = 0;
#pragma omp parallel num_threads(2) reduction(+ : wrong)
  {
    transform_case data(mib);
    device.run(data.work());
    wrong += data.right() ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("child: bound by OpenMP", "[.]") {
  CHECK(detail::allowed_cpus().size() == 1);
  CHECK(detail::process_cpus().size() == static_cast<std::size_t>(omp_get_num_procs()));
}

TEST_CASE("Under OMP_PROC_BIND the process keeps its CPUs") {
  const child_outcome child = run_case_in_child("child: bound by OpenMP", "OMP_PROC_BIND=true");
  CAPTURE(child.output);
  CHECK(child.status == 0);
}

}  // namespace
}  // namespace xferkit::test
