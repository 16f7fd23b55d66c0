// What travels, what is told and what is refused when a job takes steps.

#include <algorithm>
#include <atomic>

#include "steps/blending.hpp"

namespace xferkit::test::stepped {
namespace {

constexpr row_shape wide_rows{256, 1, 1, 1, 1};

DEVICE_CASE("One step of a state is a stencil in place", "") {
  blending grid(3000, wide_rows);
  fresh_context(source, on_device(256 * kib)).run(grid.work(1));
  CHECK(grid.is_after(1));
}

DEVICE_CASE("A state far larger than the budget takes many steps on each trip", "") {
  context device = fresh_context(source, on_device(1 * mib));
  blending grid(4096, wide_rows);
  const plan untuned = device.plan_for(grid.work(24));
  CHECK(untuned.number("fuse") >= 12U);
  device.run(grid.work(24));
  CHECK(grid.is_after(24));
  CHECK(device.held(memory_kind::device) <= 1 * mib);
  CHECK(device.held(memory_kind::pageable) == 0);

  grid.values = grid.start;
  device.run(grid.work(24), untuned);
  CHECK(grid.is_after(24));
}

TEST_CASE("Pinned memory does not grow with the state") {
  std::vector<std::size_t> pinned;
  for (const std::size_t rows : {2000U, 8000U}) {
    context_options options = isolated();
    options.budgets = on_device(512 * kib);
    context device(host_device{}, options);
    blending grid(rows, wide_rows);
    device.run(grid.work(2), plan("pipelined:chunk=32KiB,depth=3,block=64KiB"));
    pinned.push_back(device.held(memory_kind::pinned));
  }
  CHECK(pinned[0] == pinned[1]);
}

TEST_CASE("A state that fits is copied as often for many steps as for few") {
  std::vector<std::size_t> copies;
  for (const std::size_t steps : {10U, 300U}) {
    std::atomic<std::size_t> count{0};
    host_device counting;
    counting.on_call = [&](std::string_view call) {
      if (call == "copy") ++count;
      return host_device::fault::none;
    };
    blending grid(500, {8, 1, 1, 1, 1});
    context(counting, isolated()).run(grid.work(steps), plan("pipelined:fuse=3,chunk=2KiB"));
    CHECK(grid.is_after(steps));
    copies.push_back(count);
  }
  CHECK(copies[0] == copies[1]);
}

DEVICE_CASE("A state may be a view, or kept on the device", "") {
  for (const std::size_t budget : {std::size_t{0}, 200 * kib}) {
    CAPTURE(budget);
    context device = fresh_context(source, on_device(budget));
    blending grid(600, {64, 2, 1, 0, 1});
    std::vector<std::vector<word>> pieces;
    for (auto at = grid.start.begin(); at != grid.start.end(); at += 601) {
      pieces.emplace_back(at, at + 601);
    }
    device.run(grid.on(state(list(pieces)), 9));
    grid.values.clear();
    for (const auto& piece : pieces)
      grid.values.insert(grid.values.end(), piece.begin(), piece.end());
    CHECK(grid.is_after(9));

    device.release_memory();
    grid.values = grid.start;
    kept<word> resident = device.keep(grid.values);
    device.run(grid.on(state(resident), 5));
    resident.fetch();
    CHECK(grid.is_after(5));
  }
}

DEVICE_CASE("A state may be kept in part, where only the kept values are current", "") {
  for (const std::size_t budget : {std::size_t{0}, 150 * kib}) {
    CAPTURE(budget);
    context device = fresh_context(source, on_device(budget));
    blending grid(600, {64, 2, 1, 0, 1});
    kept_part<word> part = device.keep_part(grid.values, 50 * kib);
    static_cast<void>(device.tune(grid.on(state(part), 9)));
    device.run(grid.on(state(part), 9), plan("pipelined:fuse=2"));
    CHECK(!grid.is_after(9));
    part.fetch();
    CHECK(grid.is_after(9));

    grid.values = grid.start;
    part.update();
    device.run_async(grid.on(state(part), 9), plan("pipelined:fuse=2"), nullptr);
    device.synchronize();
    part.fetch();
    CHECK(grid.is_after(9));
  }
}

DEVICE_CASE("A state that is not split takes each step in one call", "") {
  blending grid(900, {4, 5, 5});
  std::size_t calls = 0;
  const auto step = [&](chunk c, stepping<word> u) {
    ++calls;
    blend(c, grid.shape, u);
  };
  source.next().run(job("whole", 900, state(grid.values)).gpu(step).cpu(step).steps(131));
  CHECK(calls == 131);
  CHECK(grid.is_after(131));
}

DEVICE_CASE("Queued runs of a state follow each other", "") {
  context device = fresh_context(source, on_device(300 * kib));
  blending grid(1000, wide_rows);
  for (int i = 0; i < 3; ++i) device.run_async(grid.work(5), plan("pipelined:fuse=2"), nullptr);
  device.synchronize();
  CHECK(same(grid.values, grid.after(5, grid.after(5, grid.after(5, grid.start)))));
}

DEVICE_CASE("Progress rises to the number of steps", "") {
  for (const std::size_t budget : {std::size_t{0}, 32 * kib}) {
    blending grid(2000, {4, 1, 1});
    std::vector<std::size_t> told;
    fresh_context(source, on_device(budget))
        .run(grid.work(200).progress([&](std::size_t done, std::size_t steps) {
          CHECK(steps == 200);
          told.push_back(done);
        }));
    REQUIRE(told.size() > 2);
    CHECK(std::adjacent_find(told.begin(), told.end(), std::greater_equal<>()) == told.end());
    CHECK(told.back() == 200);
  }
}

DEVICE_CASE("No steps change nothing, and no items give a reduction its identity", "") {
  context& device = source.next();
  blending grid(10, wide_rows);
  device.run(grid.work(0));
  CHECK(grid.is_after(0));

  int sum = 5;
  std::vector<word> nothing;
  const auto never = [](chunk, stepping<word>, int*) { FAIL("there is no item"); };
  device.run(job("empty", 0, state(nothing).split(), xferkit::reduce(sum, 0, std::plus<>()))
                 .gpu(never)
                 .cpu(never)
                 .steps(3));
  CHECK(sum == 0);
}

TEST_CASE("What cannot take steps is refused before anything is written") {
  context_options options = isolated();
  options.budgets = on_device(64 * kib);
  context device(host_device{}, options);
  blending grid(1000, wide_rows);
  const auto u = shaped(state(grid.values), grid.shape);
  const auto refused = [&](errc code, std::string_view part, auto work, const char* text) {
    work.cpu([](auto...) { FAIL("it was called"); }).steps(4);
    const error failure = require_error(
        code, {"bad", part}, [&] { text ? device.run(work, plan(text)) : device.run(work); });
    CHECK(!failure.details().outputs_partly_written);
    CHECK(grid.is_after(0));
  };
  std::vector<word> room(10);
  std::size_t count = 0;
  float sum = 0;
  const job plain("bad", 1000, u);
  refused(errc::invalid_argument, "cannot append", job("bad", 1000, u, append(room, count)), {});
  refused(errc::out_of_memory, "tolerance",
          job("bad", 1000, u, xferkit::reduce(sum, 0, std::plus<>())), {});
  refused(errc::out_of_memory, "written whole", job("bad", 1000, state(grid.values)), {});
  refused(errc::invalid_argument, "fuse must be", plain, "pipelined:fuse=0");
  refused(errc::out_of_memory, "smaller fuse", plain, "pipelined:chunk=1MiB");
  refused(errc::invalid_argument, "colour", plain, "pipelined:colour=red");
  refused(errc::invalid_argument, "chunk_items(9, 11)",
          job(plain).multiple_of(4).chunk_items(9, 11), {});
  refused(errc::invalid_argument, "neither ghosts", job("bad", 1000, temporary<word>().ghosts(1)),
          {});
}

}  // namespace
}  // namespace xferkit::test::stepped
