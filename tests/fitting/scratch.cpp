// Scratch memory that is not simply in proportion to the chunk, and calls that ask for too much.

#include "context/context_state.hpp"
#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

/// A job whose function asks for as much scratch memory as `need` says for its items.
template <class Need>
any_job asking(transform_case& data, chunk_log& log, const Need& need) {
  return data.work([&log, need](chunk c, const word* x, word* y) {
    log.chunks.push_back(c);
    static_cast<void>(c.scratch<char>(need(c)));
    kernels::transform(c, x, y);
  });
}

DEVICE_CASE("A fixed need of most of the budget is not taken for one of each item", "") {
  for (const std::size_t percent : {45, 50, 70, 90}) {
    CAPTURE(percent);
    context device = open_with(source, 4 * mib);
    transform_case data(50'000);
    chunk_log log;
    device.run(asking(data, log, [=](chunk) { return 4 * mib / 100 * percent; }));
    CHECK(data.right());
    CHECK(log.chunks.size() < 50);
  }
}

context with_budgets(std::size_t device_budget, std::size_t pinned_budget,
                     const host_device& device = {}) {
  context_options options = isolated();
  options.budgets.device = device_budget;
  options.budgets.pinned = pinned_budget;
  return context(device, options);
}

context without_room_to_spill(std::size_t device_budget, const host_device& device = {}) {
  return with_budgets(device_budget, 1, device);
}

TEST_CASE("Nor is it where nothing could spill") {
  for (const std::size_t percent : {45, 50, 70, 90}) {
    for (const std::size_t halo : {0, 1000}) {
      CAPTURE(percent, halo);
      context device = without_room_to_spill(4 * mib);
      transform_case data(50'000);
      std::size_t calls = 0;
      device.run(job("fixed", data.x.size(), in(data.x).split().halo(halo), out(data.y).split())
                     .cpu([&](chunk c, const word* x, word* y) {
                       ++calls;
                       static_cast<void>(c.scratch<char>(4 * mib / 100 * percent));
                       kernels::transform(c, x, y);
                     }));
      CHECK(data.right());
      CHECK(calls < 50);
    }
  }
}

TEST_CASE("Nor where a kept input rounds the smallest chunk up") {
  context device = without_room_to_spill(16 * mib);
  transform_case data(300'000);
  const auto resident = device.keep(data.x);
  std::size_t calls = 0;
  device.run(job("kept", data.x.size(), in(resident).split(), out(data.y).split())
                 .cpu([&](chunk c, const word* x, word* y) {
                   ++calls;
                   static_cast<void>(c.scratch<char>(10 * mib));
                   kernels::transform(c, x, y);
                 }));
  CHECK(data.right());
  CHECK(calls < 50);
}

TEST_CASE("Items that each need most of the budget run one at a time where nothing could spill") {
  const auto most = [](chunk c) { return c.size * 192 * kib; };
  chunk_log log;
  transform_case few(1000);
  without_room_to_spill(256 * kib).run(asking(few, log, most));
  CHECK(few.right());

  // So many are first taken for a job with a fixed need.
  context device = without_room_to_spill(256 * kib);
  transform_case many(5000);
  const std::vector<word> before = many.y;
  require_error(errc::out_of_memory, {"untouched"}, [&] { device.run(asking(many, log, most)); });
  CHECK(same(many.y, before));
  device.run(asking(many, log, most));
  CHECK(many.right());
}

/// A fixed request, and then one for each item.
any_job asking_twice(transform_case& data, std::size_t fixed) {
  return job("twice", data.x.size(), in(data.x).split(), inout(data.y).split())
      .cpu([fixed](chunk c, const word* x, word* y) {
        static_cast<void>(c.scratch<char>(fixed));
        static_cast<void>(c.scratch<char>(100 * c.size));
        kernels::transform(c, x, y);
      });
}

TEST_CASE("A call that tuning cut short after one request does not make runs expect less") {
  context device = without_room_to_spill(1 * mib);
  transform_case data(300'000);
  const any_job work = asking_twice(data, 460 * kib);
  device.run(work);
  device.tune(work);
  data.clear();
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("What is expected of scratch memory covers a call that is no longer the largest") {
  detail::scratch_history seen{{1000, 5000, 0, true}, {1000, 5000, 0, true}};
  const detail::scratch_sample middle{4000, 9000, 0, true};
  seen.add(middle);
  seen.add({64'000, 9000, 0, false});
  CHECK(seen.excess_of(middle) == 0);
}

TEST_CASE("Two requests that nearly fill the budget are not allocated anew for every chunk") {
  call_log calls;
  context device = without_room_to_spill(1 * mib, calls.device());
  transform_case data(100'000);
  device.run(asking_twice(data, 640 * kib), plan("pageable:chunk=1KiB"));
  CHECK(data.right());
  CHECK(calls.count("allocate_device") < 10);
}

DEVICE_CASE("Scratch memory that grows as the square of the chunk fits without spilling", "") {
  context device = open_with(source, 64 * mib);
  transform_case data(256 * kib);
  const auto squared = [](chunk c) { return 4 * c.size * c.size; };
  for (int run = 0; run < 3; ++run) {
    chunk_log log;
    data.clear();
    device.run(asking(data, log, squared));
    CHECK(data.right());
    CHECK(log.largest() >= 1000);
    CHECK(4 * log.largest() * log.largest() < 64 * mib);
  }
  tune_options brief;
  brief.budget_seconds = 0.5;
  chunk_log log;
  const report found = open_with(source, 64 * mib).tune(asking(data, log, squared), brief);
  CHECK(found.best().plan.bytes("chunk") >= 1000 * sizeof(word));
}

TEST_CASE("A tuned plan gives way when other data needs far more scratch memory") {
  context_options options = isolated();
  options.budgets.device = 8 * mib;
  context device(host_device{}, options);
  transform_case data(2 * mib);
  chunk_log log;
  std::size_t an_item = 1;
  const any_job work = asking(data, log, [&](chunk c) { return c.size * an_item; });
  device.tune(work, racing({"pipelined:chunk=1MiB,depth=2,ramp=1"}));
  an_item = 128;
  for (int run = 0; run < 3; ++run) {
    log = {};
    data.clear();
    device.run(work);
    CHECK(data.right());
  }
  CHECK(log.largest() * an_item < 8 * mib);
}

/// Updates `y` by way of scratch memory, of which the last items ask for far more than the first.
struct uneven_case {
  [[nodiscard]] any_job work(context& device) {
    detail::device_memory& memory = *detail::access::state_of(device).machine.device.memory;
    return with_function(job("uneven", x.size(), in(x).split(), inout(y).split()),
                         [this, &memory](chunk c, const word* from, word* to) {
                           const std::size_t an_item = c.begin >= c.total / 2 ? 40 : 1;
                           word* const spare = c.scratch<word>(an_item * c.size);
                           spilled = spilled || memory.probe(spare).kind != memory_kind::device;
                           kernels::transform(c, from, spare);
                           kernels::update(c, spare, to);
                         });
  }

  template <class Run>
  void require_right(const Run& run) {
    std::vector<word> expected = y;
    kernels::update(whole(x.size()), transformed(x).data(), expected.data());
    spilled = false;
    run();
    REQUIRE(same(y, expected));
  }

  std::vector<word> x = seeded(1 * mib, 1);
  std::vector<word> y = seeded(1 * mib, 2);
  bool spilled = false;
};

DEVICE_CASE("A late call that asks for too much scratch memory does not end the run", "") {
  uneven_case uneven;
  context untuned = open_with(source, 4 * mib);
  uneven.require_right([&] { untuned.run(uneven.work(untuned)); });
  CHECK(uneven.spilled);
  uneven.require_right([&] { untuned.run(uneven.work(untuned)); });
  CHECK_FALSE(uneven.spilled);

  context named = open_with(source, 4 * mib);
  uneven.require_right([&] { named.run(uneven.work(named), plan("pageable:chunk=1MiB")); });
  CHECK(uneven.spilled);

  context queued = open_with(source, 4 * mib);
  uneven.require_right([&] {
    queued.run_async(uneven.work(queued), nullptr);
    queued.synchronize();
  });
  CHECK(uneven.spilled);
}

DEVICE_CASE("Chunks do not dwindle for a request that no size of chunk has room for", "") {
  context device = open_with(source, 4 * mib);
  transform_case data(1 * mib);
  chunk_log log;
  const any_job work =
      asking(data, log, [](chunk c) { return c.begin + c.size == c.total ? 16 * mib : 1; });
  for (int run = 0; run < 8; ++run) {
    log = {};
    data.clear();
    device.run(work);
    CHECK(data.right());
  }
  CHECK(log.chunks.size() < 100);
}

TEST_CASE("Pinned memory that an earlier run has spilled to is used again, or makes way") {
  context device = with_budgets(1 * mib, 4 * mib);
  transform_case data(64 * kib);
  chunk_log log;
  const auto run_with = [&](std::size_t middle, std::size_t last) {
    const auto need = [=](chunk c) {
      if (c.begin == 0) return std::size_t{1};
      return c.begin + c.size == c.total ? last : middle;
    };
    data.clear();
    device.run(asking(data, log, need), plan("pageable:chunk=64KiB"));
    CHECK(data.right());
  };
  run_with(2 * mib, 2 * mib);
  run_with(3 * mib, 3 * mib);
  run_with(2 * mib, 3 * mib);
}

DEVICE_CASE("A job that runs only by spilling can be tuned", "") {
  context device = open_with(source, 1 * mib);
  transform_case data(256 * kib);
  chunk_log log;
  const any_job work = with_function(
      job("late", data.x.size(), in(data.x).split(), out(data.y).split()).multiple_of(256),
      [&log](chunk c, const word* x, word* y) {
        log.chunks.push_back(c);
        static_cast<void>(c.scratch<char>(c.begin + c.size == c.total ? 2 * mib : 1));
        kernels::transform(c, x, y);
      });
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(found.best().status == status::ok);
  CHECK(mentions(found, "pinned host memory"));
  for (int run = 0; run < 2; ++run) {
    log = {};
    data.clear();
    device.run(work);
    CHECK(data.right());
    CHECK(log.chunks.size() < 100);
  }
}

DEVICE_CASE("A chunk that was heavy only in part does not hide that smaller ones fit", "") {
  for (const std::size_t light_items : {850'000, 917'504, 960'000}) {
    CAPTURE(light_items);
    context device = open_with(source, 6 * mib);
    transform_case data(1 * mib);
    chunk_log log;
    const auto need = [=](chunk c) {
      const std::size_t end = std::max(c.begin + c.size, light_items);
      return 4 * c.size + 256 * (end - std::max(c.begin, light_items));
    };
    device.run(asking(data, log, need), plan("pipelined:chunk=480KiB,ramp=0"));
    for (int run = 0; run < 3; ++run) {
      log = {};
      device.run(asking(data, log, need));
    }
    CHECK(data.right());
    CHECK(256 * log.largest() < 6 * mib);
    CHECK(log.largest() >= 1000);
  }
}

DEVICE_CASE("The smallest first chunk that asks for too much does, and nothing is written", "") {
  context device = open_with(source, 1 * mib);
  transform_case data(1 * mib);
  const std::vector<word> before = data.y;
  require_error(errc::out_of_memory, {"device budget"}, [&] {
    device.run(data.work([](chunk c, const word* x, word* y) {
      static_cast<void>(c.scratch<char>(2 * mib));
      kernels::transform(c, x, y);
    }));
  });
  CHECK(same(data.y, before));
}

}  // namespace
}  // namespace xferkit::test
