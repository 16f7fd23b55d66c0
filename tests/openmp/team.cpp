// The application's OpenMP team, and its binding of threads.

#include <filesystem>

#include "platform/host_limits.hpp"
#include "platform/team.hpp"
#include "support/cases.hpp"
#include "support/spawn.hpp"

// From <omp.h>, which clang-tidy does not bring along.
extern "C" {
void omp_set_num_threads(int threads);
int omp_get_thread_num();
int omp_get_num_procs();
}

namespace xferkit::test {
namespace {

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

DEVICE_CASE("The OpenMP team does a blocking call's copying, unless that is turned off", "") {
  const std::size_t threads = source.next().device().threads;
  if (threads == 1) SKIP("one thread needs no team");
  omp_set_num_threads(static_cast<int>(threads));
  int team_size = 0;
#pragma omp parallel reduction(+ : team_size)
  ++team_size;
  REQUIRE(team_size == static_cast<int>(threads));

  transform_case data(4 * mib);
  for (const bool use_openmp : {true, false}) {
    context_options options = isolated();
    if (!use_openmp) options.use_openmp = false;
    context device = source.on_gpu() ? context(options) : context(host_device{}, options);
    data.require_works(device, "pageable");
    const std::ptrdiff_t before = threads_in_process();
    data.require_works(device, "pipelined");
    CHECK((threads_in_process() == before) == use_openmp);
    CHECK_THROWS_AS(
        device.run(data.work([](chunk, const word*, word*) { throw std::domain_error("no"); })),
        std::domain_error);
  }
}

TEST_CASE("Threads of the OpenMP team take tasks") {
  omp_set_num_threads(2);
  detail::team helpers(2, {{}, {}, true});
  int taken_by = 0;
  helpers.lead(2, [&] {
    std::atomic<std::size_t> pending{0};
    const auto note = [](const void* to, std::size_t, std::size_t) {
      *static_cast<int*>(const_cast<void*>(to)) = omp_get_thread_num();
    };
    helpers.post(detail::urgency::fill, {note, &taken_by, 0, 1, &pending}, 1);
    while (pending != 0) helpers.call_helpers();
  });
  CHECK(taken_by == 1);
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
