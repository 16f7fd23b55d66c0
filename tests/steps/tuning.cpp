// How the steps of a job are divided: from the times of its first calls, and by `tune`.

#include <chrono>
#include <set>
#include <sstream>
#include <thread>

#include "steps/blending.hpp"
#include "steps/step_choice.hpp"
#include "support/spawn.hpp"

namespace xferkit::test::stepped {
namespace {

/// A job whose function reads two rows on each side, but says that it reads one.
any_job with_narrow_halo(blending& grid) {
  const auto step = [](chunk c, stepping<word> u) { blend(c, {64, 2, 2}, u); };
  return job("narrow", grid.items, state(grid.values).split(64).halo(1))
      .gpu(step)
      .cpu(step)
      .steps(20);
}

TEST_CASE("The cost of a call is told from that of its items, whatever disturbs one of them") {
  const detail::step_costs costs =
      detail::costs_of({{400, 2.0}, {100, 0.9}, {400, 5e-3}, {100, 2e-3}, {400, 0.7}});
  CHECK(std::abs(costs.seconds_a_call - 1e-3) < 1e-9);
  CHECK(std::abs(costs.seconds_an_item - 1e-5) < 1e-11);
}

TEST_CASE("A function with slow calls gets few of them, in its first run already") {
  blending grid(8192, {512, 1, 1});
  context device(host_device{}, isolated());
  const plan at_first = device.plan_for(grid.work(3));
  const std::size_t chunks = grid.values.size() * sizeof(word) / at_first.bytes("chunk").value();
  REQUIRE(chunks >= 6);
  std::size_t calls = 0;
  device.run(grid.work(3).cpu([&](chunk c, stepping<word> u) {
    ++calls;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    blend(c, grid.shape, u);
  }));
  CHECK(grid.is_after(3));
  CHECK(calls < 2 * chunks);
}

DEVICE_CASE("Tuning takes a few steps of a copy, and runs then follow its winner", "") {
  for (const std::size_t budget : {std::size_t{0}, 128 * kib}) {
    CAPTURE(budget);
    context device = fresh_context(source, on_device(budget));
    blending grid(1200, {64, 1, 1, 1, 1});
    std::set<std::size_t> taken;
    const auto step = [&](chunk c, stepping<word> u) {
      taken.insert(c.step);
      blend(c, grid.shape, u);
    };
    tune_options brief;
    brief.budget_seconds = 0.3;
    const report endless = device.tune(grid.work(1'000'000).gpu(step).cpu(step), brief);
    CHECK(taken.size() < 2000);
    CHECK(*taken.rbegin() == 999'999);
    CHECK(endless.best().scaled_from_items != 0);
    CHECK(grid.is_after(0));

    const report found = device.tune(grid.work(9), brief);
    CHECK(found.best().status == status::ok);
    CHECK(found.untuned_seconds > 0);
    CHECK(found.kernel_seconds > 0);
    CHECK(device.plan_for(grid.work(9)) == found.best().plan);
    device.run(grid.work(9));
    CHECK(grid.is_after(9));
  }
}

TEST_CASE("A decision about steps is stored, and is not one about a single step") {
  const temporary_folder cache;
  context_options options;
  options.cache_dir = cache / "decisions";
  options.budgets = on_device(128 * kib);
  blending grid(1200, {64, 1, 1});
  const plan winner = context(host_device{}, options).tune(grid.work(9)).best().plan;
  context later(host_device{}, options);
  const report recalled = later.tune_once(grid.work(9));
  CHECK(recalled.candidates.size() == 1);
  CHECK(recalled.best().plan == winner);
  CHECK(later.plan_for(grid.work(1)).number("fuse") == 1U);
}

TEST_CASE("A decision about steps is tuned again once runs have become much slower") {
  context device(host_device{}, isolated());
  blending grid(100, {16, 1, 1});
  std::chrono::milliseconds delay{0};
  const any_job work = grid.work(2).cpu([&](chunk c, stepping<word> u) {
    std::this_thread::sleep_for(delay);
    blend(c, grid.shape, u);
  });
  const std::chrono::duration<double> tuned(device.tune(work).best().median_seconds);
  CHECK(device.tune_once(work).tuning_seconds == 0);
  delay = std::chrono::ceil<std::chrono::milliseconds>(2 * tuned);
  for (int run = 0; run < 15; ++run) device.run(work);
  delay = {};
  CHECK(device.tune_once(work).tuning_seconds > 0);
}

TEST_CASE("Tuning times the plans that are named") {
  context_options options = isolated();
  options.budgets = on_device(128 * kib);
  blending grid(1200, {64, 1, 1});
  tune_options named;
  named.plans = {plan("pipelined:fuse=2"), plan("pipelined:fuse=4"), plan("pipelined:chunk=1MiB")};
  const report found = context(host_device{}, options).tune(grid.work(8), named);
  for (const plan& asked : named.plans) {
    const auto entry = std::find_if(found.candidates.begin(), found.candidates.end(),
                                    [&](const candidate& each) { return each.plan == asked; });
    REQUIRE(entry != found.candidates.end());
    CHECK(entry->status == (asked.setting("chunk") ? status::skipped : status::ok));
  }
}

DEVICE_CASE("Tuning catches a halo that is too narrow", "") {
  blending grid(1200, {64, 2, 2});
  context roomy = fresh_context(source);
  const report found = roomy.tune(with_narrow_halo(grid));
  std::ostringstream text;
  text << found;
  CHECK(contains(text.str(), "widen its halo"));
  CHECK(found.best().plan.bytes("chunk") == 0U);
  roomy.run(with_narrow_halo(grid));
  CHECK(grid.is_after(20));

  context tight = fresh_context(source, on_device(128 * kib));
  require_error(errc::wrong_result, {"narrow", "widen its halo"},
                [&] { tight.tune(with_narrow_halo(grid)); });
  require_error(errc::out_of_memory, {"right in chunks"},
                [&] { tight.run(with_narrow_halo(grid)); });
  CHECK(grid.is_after(20));
}

DEVICE_CASE("A job whose halo was forgotten gets its ghosts once it runs in one piece", "") {
#ifdef __has_feature
#if __has_feature(address_sanitizer)
  SKIP("this job reads outside its buffer on purpose");
#endif
#endif
  blending grid(1200, {64, 1, 1, 1, 1});
  const auto step = [&](chunk c, stepping<word> u) { blend(c, grid.shape, u); };
  const any_job work = job("no halo", grid.items, state(grid.values).split(64).ghosts(1))
                           .gpu(step)
                           .cpu(step)
                           .steps(6);
  context device = fresh_context(source);
  CHECK(device.tune(work).best().plan.bytes("chunk") == 0U);
  device.run(work);
  CHECK(grid.is_after(6));
}

TEST_CASE("Tuning catches what goes wrong only in the last step") {
  blending grid(1200, {64, 1, 1});
  const auto step = [&](chunk c, stepping<word> u) {
    blend(c, grid.shape, u);
    if (c.step == 19) u.next[0] += static_cast<word>(c.size);
  };
  context device(host_device{}, isolated());
  CHECK(device.tune(grid.work(20).cpu(step)).best().plan.bytes("chunk") == 0U);
}

TEST_CASE("Tuning catches what goes wrong only in the last items of a job that does not fit") {
  for (const bool has_own_clock : {false, true}) {
    context_options options = isolated();
    options.budgets = on_device(128 * kib);
    blending grid(2400, {64, 1, 1});
    word clock = 0;
    const auto step = [&](chunk c, stepping<word> u) {
      blend(c, grid.shape, u);
      for (std::size_t i = 0; i < c.size; ++i) {
        const bool is_late = c.begin + i > 1800;
        u.next[i * 64] += has_own_clock ? clock : is_late ? *(u.now + i * 64 - 128) : 0;
      }
      if (c.begin + c.size == c.total) ++clock;
    };
    require_error(errc::wrong_result, {"widen its halo", "a clock of its own"}, [&] {
      context(host_device{}, options).tune(grid.work(20).cpu(step).reset([&] { clock = 0; }));
    });
  }
}

}  // namespace
}  // namespace xferkit::test::stepped
