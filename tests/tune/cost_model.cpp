#include "plan/cost_model.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "plan/online_search.hpp"
#include "plan/proposals.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

job_shape map_shape(std::size_t bytes, memory_kind memory) {
  job_shape shape;
  shape.items = bytes / 4;
  shape.buffers = {{buffer_role::in, memory, bytes, true}, {buffer_role::out, memory, bytes, true}};
  shape.split_bytes = bytes;
  shape.why_not_hybrid = "not allowed";
  return shape;
}

proposer proposer_of(const job_shape& shape, std::size_t threads = 16,
                     std::size_t pinned = 32 * gib) {
  static const policy_set policies;
  return {policies, shape, {"a GPU", 0, {}, {64 * gib, pinned, 64 * gib, gib}, threads}, {}, 0};
}

TEST_CASE("the link's time overlaps the directions only where that helps") {
  machine_rates rates;
  rates.up = 50;
  rates.down = 40;
  rates.duplex = 32;
  CHECK(link_seconds(rates, {100, 0}) == Catch::Approx(2));
  CHECK(link_seconds(rates, {0, 100}) == Catch::Approx(2.5));
  CHECK(link_seconds(rates, {164, 64}) == Catch::Approx(4));
  rates.duplex = 10;
  CHECK(link_seconds(rates, {100, 100}) == Catch::Approx(4.5));
}

TEST_CASE("the default plan pipelines large jobs, and never maps") {
  for (const memory_kind memory :
       {memory_kind::pageable, memory_kind::pinned, memory_kind::managed}) {
    CHECK(proposer_of(map_shape(256 * mib, memory)).defaults().front().policy() == "pipelined");
    const proposer tiny = proposer_of(map_shape(4 * kib, memory));
    CHECK(tiny.arrange(tiny.defaults().front()).chunk_bytes == 0);
    for (const plan& fallback : tiny.defaults()) {
      for (const route& way : tiny.arrange(fallback).routes) CHECK(way.view == kernel_view::copied);
    }
  }
  job_shape whole = map_shape(256 * mib, memory_kind::pageable);
  whole.why_whole = "it is written whole";
  CHECK(proposer_of(whole).defaults().front().policy() == "pinned");
}

TEST_CASE("the model knows that tiny chunks and few threads are slow") {
  const proposer plans = proposer_of(map_shape(256 * mib, memory_kind::pageable));
  const auto predict = [&](const char* text) { return plans.predict(plan::parse(text)); };
  CHECK(predict("pipelined") < predict("pinned"));
  CHECK(predict("pinned") < predict("pageable"));
  CHECK(predict("pipelined:chunk=16KiB") > 3 * predict("pipelined"));
  CHECK(predict("pipelined:threads=1") > 3 * predict("pipelined"));
}

TEST_CASE("the default plan does not stage through a tiny pinned budget") {
  for (const std::size_t pinned : {4 * kib, 64 * kib}) {
    const proposer plans = proposer_of(map_shape(16 * mib, memory_kind::pageable), 16, pinned);
    CHECK(plans.defaults().front() == plan("pageable"));
  }
}

TEST_CASE("a plan that names only its chunks gets a depth that fits the budget") {
  const proposer plans = proposer_of(map_shape(16 * mib, memory_kind::pageable), 16, mib);
  CHECK(plans.arrange(plan::parse("zero_copy:chunk=100KiB")).depth == 2);
  CHECK(plans.arrange(plan("zero_copy")).depth == 6);
}

TEST_CASE("every plan within reach keeps a pipeline under 128 MiB, and there are not many") {
  for (const std::size_t bytes : {64 * kib, 4 * mib, 256 * mib, 64 * gib}) {
    const proposer plans = proposer_of(map_shape(bytes, memory_kind::pageable), 64);
    std::vector<plan> reached;
    const auto add = [&](const std::vector<proposal>& proposals) {
      for (const proposal& each : proposals) {
        const bool known = std::find(reached.begin(), reached.end(), each.plan) != reached.end();
        if (each.refusal.empty() && !known) reached.push_back(each.plan);
      }
    };
    add(plans.starts(false));
    for (std::size_t i = 0; i < reached.size(); ++i) {
      REQUIRE(reached.size() < 400);
      add(plans.neighbours(reached[i], false));
      const schedule planned = plans.arrange(reached[i]);
      if (reached[i].policy() == "pipelined")
        CHECK(2 * planned.depth * planned.block_bytes <= 120 * mib);
    }
  }
}

TEST_CASE("a large untuned job overlaps even if the host's copying was measured as slow") {
  const policy_set policies;
  device_info device;
  device.threads = 16;
  device.budgets = {64 * gib, 16 * gib, 64 * gib, 1 * gib};
  machine_rates rates;
  rates.up = rates.down = rates.duplex = 50e9;
  rates.copy_all_threads = 25e9;
  job_shape shape = map_shape(256 * mib, memory_kind::pageable);
  for (const std::size_t halo_bytes : {std::size_t{0}, 12 * mib}) {
    shape.buffers[0].repeated_bytes = halo_bytes;
    const proposer plans(policies, shape, device, rates, 0);
    CHECK(plans.defaults().front().policy() == "pipelined");
  }
}

TEST_CASE("a packable input is packed from the start, and by default if it is large") {
  job_shape shape = map_shape(256 * mib, memory_kind::pageable);
  const auto packed_starts = [&] {
    const std::vector<proposal> starts = proposer_of(shape).starts(true);
    return std::count_if(starts.begin(), starts.end(),
                         [](const proposal& each) { return each.plan.setting("pack") == "1"; });
  };
  CHECK(packed_starts() == 0);
  CHECK_FALSE(proposer_of(shape).defaults().front().setting("pack"));
  shape.buffers[0].packable = true;
  CHECK(packed_starts() == 2);
  CHECK(proposer_of(shape).defaults().front().setting("pack") == "1");
  CHECK(proposer_of(shape).defaults().front().bytes("chunk") == 8 * mib);
  shape.buffers[0].bytes = 4 * mib;
  CHECK_FALSE(proposer_of(shape).defaults().front().setting("pack"));
}

TEST_CASE("an online search of a short job looks past the cost of changing plans") {
  const proposer plans = proposer_of(map_shape(64 * kib, memory_kind::pageable));
  const plan best = plan::parse("zero_copy:threads=1");
  online_search search(plans, plans.defaults().front(), 1);
  plan previous;
  int runs = 0;
  for (; !search.settled(); ++runs) {
    const plan now = search.current();
    const double usual = now.policy() == "zero_copy" ? 20e-6 : 30e-6;
    const double own = now == best ? (previous == best ? 18e-6 : 40e-6) : usual;
    previous = now;
    search.record(own, 1, false);
  }
  CHECK(runs <= 50);
  CHECK(search.current() == best);
}

TEST_CASE("an online search settles within 50 runs even if every one allocates") {
  const proposer plans = proposer_of(map_shape(64 * mib, memory_kind::pageable));
  online_search search(plans, plans.defaults().front(), 1);
  for (int run = 0; run < 50 && !search.settled(); ++run) search.record(1, 1, true);
  CHECK(search.settled());
  CHECK(search.current() == plans.defaults().front());
}

TEST_CASE("an online search settles near the best plan within 50 runs") {
  const proposer plans = proposer_of(map_shape(64 * mib, memory_kind::pageable));
  const auto time_of = [&](const plan& tried) {
    const schedule planned = plans.arrange(tried);
    if (tried.policy() != "pipelined") return 3.0;
    return (planned.threads == 12 ? 1.0 : 1.1) * (planned.chunk_bytes == 4 * mib ? 1.0 : 1.1);
  };
  online_search search(plans, plans.defaults().front(), 1);
  int runs = 0;
  for (; !search.settled(); ++runs)
    search.record(runs == 0 ? 100 : time_of(search.current()), 1, false);
  CHECK(runs <= 50);
  CHECK(time_of(search.current()) == 1.0);
  CHECK(search.candidates().front().plan == search.current());
}

}  // namespace
}  // namespace xferkit::detail
