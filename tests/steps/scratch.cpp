// Steps whose function needs memory of its own, under a tight budget.

#include <set>

#include "context/context_state.hpp"
#include "steps/blending.hpp"

namespace xferkit::test::stepped {
namespace {

/// What each call from `first_step` on asks for.
struct appetite {
  std::size_t a_call = 0;
  std::size_t an_item = 0;
  std::size_t first_step = 0;
};

job<stepping<word>> hungry(job<stepping<word>> work, row_shape shape, appetite wanted,
                           std::size_t& computed) {
  const auto step = [shape, wanted, &computed](chunk c, stepping<word> u) {
    computed += c.size;
    if (c.step < wanted.first_step) return blend(c, shape, u);
    static_cast<void>(c.scratch<char>(wanted.a_call));
    const std::size_t bytes = c.size * shape.per_item * sizeof(word);
    auto* const work_space = reinterpret_cast<word*>(c.scratch<char>(c.size * wanted.an_item));
    if (c.size * wanted.an_item < bytes) return blend(c, shape, u);
    blend(c, shape, stepping<word>{u.now, work_space});
    copy_rows(c, shape, work_space, u.next);
  };
  return work.gpu(step).cpu(step);
}

tune_options briefly() {
  tune_options brief;
  brief.budget_seconds = 0.05;
  return brief;
}

DEVICE_CASE("Runs and tuning find room for scratch memory, and compute each item once", "") {
  for (const auto& [width, wanted] : {std::pair(256, appetite{0, 1 * kib}),
                                      {256, {200 * kib, 0}},
                                      {256, {64 * kib, 4 * kib}},
                                      {256, {3 * kib, 0, 5}},
                                      {256, {0, 2 * kib, 5}},
                                      {256, {100 * kib, 0, 3}},
                                      {1, {0, 8 * kib}}}) {
    CAPTURE(width, wanted.a_call, wanted.an_item, wanted.first_step);
    blending grid(1000, {static_cast<std::size_t>(width), 1, 1});
    std::size_t computed = 0;
    const any_job work = hungry(grid.work(6), grid.shape, wanted, computed);
    const auto check_run = [&](context& device) {
      grid.values = grid.start;
      computed = 0;
      device.run(work);
      CHECK(grid.is_after(6));
      CHECK(computed == 6 * grid.items);
    };
    context untuned = fresh_context(source, on_device(512 * kib));
    check_run(untuned);
    check_run(untuned);
    context tuned = fresh_context(source, on_device(512 * kib));
    CHECK(tuned.tune(work, briefly()).best().status == status::ok);
    check_run(tuned);
  }
}

DEVICE_CASE("So does a state that is kept", "") {
  context device = fresh_context(source, on_device(512 * kib));
  blending grid(100, {256, 1, 1});
  kept<word> resident = device.keep(grid.values);
  std::size_t computed = 0;
  device.run(hungry(grid.on(state(resident), 6), grid.shape, {0, 16 * kib}, computed));
  resident.fetch();
  CHECK(grid.is_after(6));
}

DEVICE_CASE("Scratch memory spills to the host for one step at most", "") {
  context device = fresh_context(source, on_device(512 * kib));
  blending grid(1000, {256, 1, 1});
  detail::device_memory& memory = *detail::access::state_of(device).machine.device.memory;
  std::set<std::size_t> spilled;
  const auto step = [&](chunk c, stepping<word> u) {
    if (memory.probe(c.scratch<char>(200 * kib)).kind != memory_kind::device)
      spilled.insert(c.step);
    blend(c, grid.shape, u);
  };
  std::size_t told = 0;
  device.run(grid.work(6).gpu(step).cpu(step).progress([&](std::size_t done, std::size_t all) {
    CHECK((done > told && all == 6));
    told = done;
  }));
  CHECK(grid.is_after(6));
  CHECK(spilled == std::set<std::size_t>{0});
  CHECK(told == 6);
}

DEVICE_CASE("Scratch memory that no plan has room for is refused before any write", "") {
  blending grid(1000, {256, 1, 1});
  for (const std::size_t bytes : {600 * kib, detail::too_large / 2}) {
    context device = fresh_context(source, on_device(512 * kib));
    std::size_t computed = 0;
    const any_job work = hungry(grid.work(6), grid.shape, {bytes}, computed);
    require_error(errc::out_of_memory, {"blend"}, [&] { device.run(work); });
    CHECK(grid.values == grid.start);
  }
}

DEVICE_CASE("A queued run's scratch memory spills too", "") {
  context device = fresh_context(source, on_device(512 * kib));
  blending grid(1000, {256, 1, 1});
  std::size_t computed = 0;
  device.run_async(hungry(grid.work(6), grid.shape, {100 * kib, 1 * kib}, computed), nullptr);
  device.synchronize();
  CHECK(grid.is_after(6));
  CHECK(computed == 6 * grid.items);
}

DEVICE_CASE("Alignment gives way to a large temporary", "") {
  blending grid(1000, {1, 1, 1});
  const auto step = [&](chunk c, stepping<word> u, char*) { blend(c, grid.shape, u); };
  fresh_context(source, on_device(512 * kib))
      .run(job("wide", grid.items, shaped(state(grid.values), grid.shape), temporary<char>(8 * kib))
               .gpu(step)
               .cpu(step)
               .steps(3));
  CHECK(grid.is_after(3));
}

/// The grid's steps, with a kept `inout` that the function leaves alone.
any_job beside(blending& grid, kept<word>& resident, std::size_t steps) {
  const auto step = [&grid](chunk c, stepping<word> u, word*) { blend(c, grid.shape, u); };
  return job("beside", grid.items, shaped(state(grid.values), grid.shape),
             inout(resident).split(resident.size() / grid.items))
      .gpu(step)
      .cpu(step)
      .steps(steps);
}

DEVICE_CASE("Tuning works where its copy of a kept buffer has room for few items", "") {
  blending grid(2000, {256, 1, 1});
  context device = fresh_context(source, on_device(3000 * kib));
  std::vector<word> totals(grid.items * 256);
  kept<word> resident = device.keep(totals);
  const any_job work = beside(grid, resident, 8);
  CHECK(device.tune(work, briefly()).best().status == status::ok);
  device.run(work);
  CHECK(grid.is_after(8));
}

DEVICE_CASE("Tuning makes room for its copies of what is on the device", "") {
  blending grid(1000, {256, 1, 1});
  context streaming = fresh_context(source, on_device(512 * kib));
  std::vector<word> totals(grid.items * 16);
  kept<word> resident = streaming.keep(totals);
  CHECK(streaming.tune(beside(grid, resident, 6), briefly()).best().status == status::ok);

  context staying = fresh_context(source, on_device(2300 * kib));
  kept<word> whole = staying.keep(grid.values);
  CHECK(staying.tune(grid.on(state(whole), 6), briefly()).best().status == status::ok);
}

}  // namespace
}  // namespace xferkit::test::stepped
