#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tune/explain/verdict.hpp"

namespace xferkit::detail {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

/// A pipelined job on 16 cores. Its 500 MB table takes the link 10 ms; its output is small.
struct made_up_tuning {
  made_up_tuning() {
    rates.measured = true;
    rates.up = rates.down = rates.duplex = 50e9;
    shape.buffers = {{buffer_role::in, memory_kind::pageable, 500'000'000, true},
                     {buffer_role::out, memory_kind::pageable, 500'000, true}};
    winner.routes = {{host_access::staged}, {host_access::staged}};
    winner.chunk_bytes = 1'000'000;
    winner.threads = 16;
  }

  [[nodiscard]] report explained(double seconds, std::vector<relocation> measured = {}) const {
    report found;
    found.bytes_in = shape.buffers[0].bytes;
    found.bytes_out = shape.buffers[1].bytes;
    found.kernel_seconds = kernel_seconds;
    found.candidates = {{plan("pipelined"), status::ok, "", seconds, {seconds}}};
    job_data job;
    job.buffers.resize(2);
    explain(found, winner, shape, rates, 16, std::move(measured), {job, language::cpp});
    return found;
  }

  machine_rates rates;
  job_shape shape;
  schedule winner;
  double kernel_seconds = 50e-6;
};

relocation pinned_in(double seconds) {
  return {{topic::buffers_pinned}, "zero_copy", seconds};
}

relocation kept_in(double seconds) {
  return {{topic::buffer_kept, {0}}, "pinned", seconds};
}

TEST_CASE_METHOD(made_up_tuning, "only a faster kernel can gain much if nothing else does") {
  kernel_seconds = 12e-3;
  CHECK_THAT(explained(13e-3).verdict, ContainsSubstring("only a faster kernel"));
  CHECK(explained(13e-3).bottleneck == bottleneck::kernel);
  CHECK(explained(26e-3).bottleneck == bottleneck::host_copy);
  CHECK_THAT(explained(14e-3, {pinned_in(12e-3)}).verdict,
             ContainsSubstring("Bound by the kernel") && !ContainsSubstring("only a faster"));
  for (const double seconds : {13e-3, 26e-3}) {
    const report found = explained(seconds, {pinned_in(seconds / 2)});
    CHECK_THAT(found.verdict, StartsWith("The largest measured gain is 2.00x, with its buffers") &&
                                  !ContainsSubstring("kernel"));
    CHECK(found.bottleneck != bottleneck::kernel);
  }
}

TEST_CASE_METHOD(made_up_tuning, "the largest gain leads the verdict and the advice") {
  CHECK_THAT(explained(11e-3).verdict, StartsWith("Bound by the link"));
  const report found = explained(11e-3, {pinned_in(10e-3), kept_in(0.1e-3)});
  CHECK_THAT(found.verdict, StartsWith("The largest measured gain is 110.00x, with buffer 1") &&
                                !ContainsSubstring("Bound by the link"));
  REQUIRE(found.advice.size() == 2);
  CHECK_THAT(found.advice[0], StartsWith("With buffer 1") && ContainsSubstring("110.00x"));
  CHECK_THAT(found.advice[1], StartsWith("With its buffers") && ContainsSubstring("1.10x"));
}

TEST_CASE_METHOD(made_up_tuning, "a winner below the floor changes no figure, and gets a note") {
  shape.buffers[1].bytes = shape.buffers[0].bytes;
  rates.duplex = 40e9;
  CHECK(explained(11e-3).floor_seconds == 10e-3);
  CHECK(explained(11e-3).two_way_seconds == 12.5e-3);
  CHECK(explained(11e-3).notes.empty());
  CHECK(explained(9.5e-3).floor_seconds == 10e-3);
  CHECK_THAT(explained(9.5e-3).notes.at(0), ContainsSubstring("the link was slower"));
  winner.routes[0].packed = true;
  CHECK_THAT(explained(9.5e-3).notes.at(0), ContainsSubstring("need not move every"));
  kernel_seconds = 25e-3;
  CHECK(explained(20e-3).floor_seconds == 25e-3);
  CHECK(explained(20e-3).kernel_seconds == 25e-3);
}

TEST_CASE_METHOD(made_up_tuning, "advice on pinning says when that has paid for itself") {
  relocation pinned = pinned_in(10e-3);
  pinned.once_seconds = 45e-3;
  CHECK_THAT(explained(20e-3, {pinned}).advice.at(0),
             ContainsSubstring("costs 45.0 ms once, so it pays after 5 runs"));
}

TEST_CASE_METHOD(made_up_tuning, "a small gain leads, and the limit follows") {
  CHECK_THAT(
      explained(11e-3, {pinned_in(10e-3)}).verdict,
      StartsWith("The largest measured gain is 1.10x") && ContainsSubstring("Bound by the link"));
}

TEST_CASE_METHOD(made_up_tuning, "what gains nothing is neither advice nor in the verdict") {
  const report found = explained(30e-3, {pinned_in(29e-3), kept_in(31e-3)});
  CHECK(found.advice.empty());
  CHECK_THAT(found.verdict, StartsWith("Bound by") && !ContainsSubstring("pinned once"));
}

TEST_CASE_METHOD(made_up_tuning, "a table that is mapped in place is not copied by the host") {
  winner.routes[0] = {host_access::registered, kernel_view::mapped};
  SECTION("pinned for the run") {}
  SECTION("pinned already") {
    shape.buffers[0].memory = memory_kind::pinned;
    winner.routes[0].host = host_access::direct;
  }
  for (const double seconds : {0.2e-3, 5e-3, 14e-3, 40e-3}) {
    CHECK(explained(seconds).bottleneck != bottleneck::host_copy);
    CHECK_THAT(explained(seconds).verdict, !ContainsSubstring("copying"));
  }
}

TEST_CASE_METHOD(made_up_tuning, "more cores help only if all of them stage") {
  CHECK_THAT(explained(30e-3).verdict, ContainsSubstring("more cores would help"));
  SECTION("15 of 16 are unused") {
    winner.threads = 1;
  }
  SECTION("the driver stages") {
    winner.routes = {route{}, route{}};
  }
  CHECK(explained(30e-3).bottleneck == bottleneck::host_copy);
  CHECK_THAT(explained(30e-3).verdict, !ContainsSubstring("cores"));
}

TEST_CASE_METHOD(made_up_tuning, "offloading is not written off if it pays with kept data") {
  winner.cpu_threads = winner.threads;
  CHECK_THAT(explained(5e-3).verdict, StartsWith("Offloading does not pay"));
  CHECK_THAT(explained(5e-3, {kept_in(1e-3)}).verdict,
             ContainsSubstring("5.00x") && !ContainsSubstring("does not pay"));
}

}  // namespace
}  // namespace xferkit::detail
