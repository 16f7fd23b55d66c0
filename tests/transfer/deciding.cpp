// The decision about a copy, for machines that the tests do not run on.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "transfer/decide.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t ample = 16 * gib;

copy_decision first_decision(const copy_facts& copy, const copy_means& means) {
  profile server;
  server.core_cache_bytes = 2 * mib;
  server.can_demote = true;
  return decide(copy, means, first_belief(copy, means.threads, server), server);
}

copy_facts dense(std::size_t bytes, bool in_loop = false, bool queued = false) {
  return {bytes, 0, true, true, queued, in_loop};
}

std::size_t ring_bytes(const copy_decision& made) {
  return made.staging.depth * made.staging.block_bytes;
}

TEST_CASE("Dense blocking copies go by size, threads and what came before") {
  // 0 threads stand for the driver.
  const auto [bytes, cores, in_loop, threads] =
      GENERATE(table<std::size_t, std::size_t, bool, std::size_t>({{64 * kib, 16, true, 0},
                                                                   {256 * kib, 16, true, 16},
                                                                   {256 * kib, 16, false, 0},
                                                                   {512 * kib, 2, true, 0},
                                                                   {mib, 2, true, 2},
                                                                   {2 * mib, 16, false, 0},
                                                                   {4 * mib, 4, false, 4},
                                                                   {8 * mib, 3, false, 0},
                                                                   {8 * mib, 1, true, 0},
                                                                   {16 * mib, 1, false, 1},
                                                                   {gib, 64, false, 16}}));
  CAPTURE(bytes, cores, in_loop);
  const copy_decision made = first_decision(dense(bytes, in_loop), {cores, ample, ample});
  CHECK((made.way == copy_way::staged ? made.staging.threads : 0) == threads);
}

TEST_CASE("On one core, a download goes to the driver until staging has been seen to be faster") {
  copy_facts copy = dense(256 * mib);
  copy.goes_down = true;
  CHECK(first_decision(copy, {1, ample, ample}).way != copy_way::staged);
  CHECK(first_decision(copy, {2, ample, ample}).way == copy_way::staged);
}

TEST_CASE("What the driver cannot take is staged at every size, by one thread if it is small") {
  const copy_facts short_rows{4 * kib, 16, true, false};
  for (const copy_facts& copy : {dense(512, false, true), short_rows}) {
    const copy_decision made = first_decision(copy, {16, ample});
    CHECK(made.way == copy_way::staged);
    CHECK(made.staging.threads == 1);
    CHECK(made.staging.depth == 1);
  }
}

TEST_CASE("A ring is not pinned for the first few mebibytes, nor under a tiny budget") {
  CHECK(first_decision(dense(8 * mib), {16, ample, 8 * mib}).way == copy_way::early);
  CHECK(first_decision(dense(8 * mib), {16, ample, 16 * mib}).way == copy_way::staged);
  for (const bool queued : {false, true}) {
    CHECK(first_decision(dense(gib, false, queued), {16, mib - 1, ample}).way ==
          copy_way::no_memory);
    CHECK(ring_bytes(first_decision(dense(gib, false, queued), {16, mib, ample})) <= mib / 2);
  }
}

TEST_CASE("A blocking copy's ring does not grow with it, and a queued one has few blocks") {
  for (std::size_t bytes = mib; bytes <= 64 * gib; bytes += bytes / 3) {
    CAPTURE(bytes);
    CHECK(ring_bytes(first_decision(dense(bytes), {16, ample, ample})) <= 48 * mib);
    const copy_decision queued = first_decision(dense(bytes, false, true), {16, ample, ample});
    CHECK(bytes / queued.staging.block_bytes <= 128);
  }
}

TEST_CASE("Each further busy stream gets a smaller ring") {
  std::size_t total = 0;
  for (std::size_t others = 0; others < 16; ++others)
    total += ring_bytes(first_decision(dense(64 * mib, false, true), {16, ample, ample, others}));
  CHECK(total < 3 * 48 * mib);
}

/// The mean time of calls of 1 MiB, if the nth takes `helped(n)` or `alone` seconds.
template <class Helped>
double mean_seconds(chooser& learned, Helped helped, double alone, bool suspect = true) {
  constexpr int calls = 20'000;
  double total = 0;
  for (int call = 0; call < calls; ++call) {
    const double seconds = learned.wants_helpers() ? helped(call) : alone;
    learned.wants_helpers() ? learned.record_helped(seconds, mib, suspect)
                            : learned.record_alone(seconds, mib);
    total += seconds;
  }
  return total / calls;
}

TEST_CASE("The chooser finds the faster way, whichever it believes in at first") {
  const bool starts_helped = GENERATE(false, true);
  const auto [helped, alone] = GENERATE(
      table<double, double>({{30e-6, 100e-6}, {60e-6, 45e-6}, {90e-6, 100e-6}, {3e-3, 100e-6}}));
  CAPTURE(starts_helped, helped, alone);
  chooser learned(starts_helped, 25e9);
  const double mean = mean_seconds(
      learned, [seconds = helped](int) { return seconds; }, alone);
  CHECK(mean < (starts_helped ? 1.05 : 1.1) * std::min(helped, alone));
}

TEST_CASE("The chooser weighs rare stalls against what helpers save") {
  const auto stalling_every = [](int calls) {
    return [calls](int call) { return call % calls == calls - 1 ? 3e-3 : 30e-6; };
  };
  chooser quiet(true, 25e9);
  CHECK(mean_seconds(quiet, stalling_every(500), 100e-6) < 40e-6);
  chooser busy(true, 25e9);
  CHECK(mean_seconds(busy, stalling_every(10), 100e-6) < 110e-6);
  CHECK(mean_seconds(busy, stalling_every(100'000), 100e-6) < 40e-6);
}

TEST_CASE("The time that starting threads takes is not held against them") {
  chooser learned(true, 25e9);
  std::size_t calls_alone = 0;
  for (int call = 0; call < 200; ++call) {
    if (learned.wants_helpers()) {
      learned.record_helped(call == 0 ? 5e-3 : 55e-6, mib);
    } else {
      learned.record_alone(80e-6, mib);
      ++calls_alone;
    }
  }
  CHECK(calls_alone <= 20);
}

TEST_CASE("A slow kernel is not held against helpers that keep their CPUs") {
  chooser learned(true, 25e9);
  CHECK(mean_seconds(
            learned, [](int) { return 1.0; }, 2.0, false) == 1.0);
}

TEST_CASE("Helpers that tuning has chosen are kept through a short disturbance only") {
  chooser learned(false, 25e9);
  learned.trust_helpers();
  int disturbed = 0;
  for (; learned.wants_helpers(); ++disturbed) learned.record_helped(4e-3, mib);
  CHECK(disturbed == 7);
}

}  // namespace
}  // namespace xferkit::detail
