// Random jobs with steps, under random plans and budgets, against a plain loop.

#include <numeric>
#include <random>

#include "steps/blending.hpp"

namespace xferkit::test::stepped {
namespace {

class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t between(std::size_t least, std::size_t most) {
    return least + engine_() % (most - least + 1);
  }
  bool one_in(std::size_t count) { return between(1, count) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }
  row_shape shape(std::size_t least_elements) {
    return {between(least_elements, 9), between(0, 3), between(0, 3), between(0, 4), between(0, 4)};
  }
  placement place() { return one_in(2) ? placement::pageable : all_placements[between(0, 4)]; }

 private:
  std::mt19937_64 engine_;
};

/// The values of all of `mix`'s buffers.
struct mixed_values {
  std::vector<word> first, second, input, copy, table, starts, lists, history, latest, sums;
};

mixed_values random_values(const mixture& shapes, std::size_t items, std::uint64_t seed) {
  std::vector<word> starts(items + 1);
  for (std::size_t i = 0; i < items; ++i) starts[i + 1] = starts[i] + (i % 7 == seed % 9 ? 2 : 0);
  return {seeded(shapes.first_shape.elements(items), seed),
          seeded(shapes.second_shape.elements(items), seed + 1),
          seeded(shapes.input_shape.elements(items), seed + 2),
          seeded(shapes.copy_shape.elements(items), seed + 3),
          seeded(2, seed + 4),
          starts,
          seeded(starts.back(), seed + 5),
          seeded(items, seed + 6),
          seeded(items, seed + 7),
          {7, 7}};
}

mixed_values plain_loop(mixed_values now, mixture m, std::size_t items, std::size_t steps) {
  const auto at_item_0 = [](std::vector<word>& values, const row_shape& shape) {
    return values.data() + shape.ghosts_before * shape.per_item;
  };
  std::vector<word> first = now.first;
  std::vector<word> second = now.second;
  std::vector<word> work(items + 2);
  for (chunk all(0, items, items); all.step < steps; ++all.step) {
    std::vector<word> copy = now.copy;
    now.sums = {0, 0};
    m.first = {at_item_0(now.first, m.first_shape), at_item_0(first, m.first_shape)};
    m.second = {at_item_0(now.second, m.second_shape), at_item_0(second, m.second_shape)};
    m.input = at_item_0(now.input, m.input_shape);
    m.copy = at_item_0(copy, m.copy_shape);
    m.table = now.table.data();
    m.starts = now.starts.data();
    m.lists = {now.lists.data(), 0, now.lists.size()};
    m.history = now.history.data();
    m.latest = now.latest.data();
    m.work = work.data() + 1;
    m.sums = now.sums.data();
    mix(all, m);
    std::swap(now.first, first);
    std::swap(now.second, second);
  }
  return now;
}

plan random_plan(dice& roll) {
  plan chosen(roll.among({"pipelined", "pipelined", "pageable", "pinned", "zero_copy", "managed"}));
  if (roll.one_in(2)) chosen = chosen.with_number("fuse", roll.between(1, 12));
  if (roll.one_in(2)) chosen = chosen.with_bytes("chunk", roll.between(1, 3000));
  if (roll.one_in(3)) chosen = chosen.with_number("depth", roll.between(1, 4));
  if (chosen.policy() == "pipelined") chosen = chosen.with_bytes("block", roll.between(256, 4096));
  return chosen;
}

/// What the calls of one run were like.
struct call_record {
  std::vector<std::size_t> next_item;  ///< By step.
  bool in_order = true;
  std::size_t smallest = static_cast<std::size_t>(-1);  ///< Of those that were not a step's last.
  std::size_t largest = 0;
  std::size_t begins_divisor = 0;

  void add(const chunk& c) {
    in_order = in_order && c.begin == std::exchange(next_item.at(c.step), c.begin + c.size);
    if (c.begin + c.size != c.total) smallest = std::min(smallest, c.size);
    largest = std::max(largest, c.size);
    begins_divisor = std::gcd(begins_divisor, c.begin);
  }
};

/// False if the plan that was named did not fit the budget.
bool check_random_job(devices& source, std::uint64_t seed) {
  dice roll(seed);
  const std::size_t items = roll.one_in(4) ? roll.between(1, 20) : roll.between(200, 1500);
  const std::size_t steps = roll.one_in(10) ? roll.between(60, 140) : roll.between(1, 25);
  mixture shapes{};
  shapes.first_shape = roll.shape(1);
  shapes.second_shape = roll.shape(0);
  shapes.input_shape = roll.shape(0);
  shapes.copy_shape = roll.shape(0);
  const std::size_t multiple = roll.among({1U, 1U, 1U, 2U, 3U});
  const std::size_t least = roll.among({1U, 1U, 1U, 5U});
  const std::size_t most = roll.one_in(4) ? roll.between(8, 60) : items + 8;
  const std::size_t budget = roll.one_in(3) ? 0 : roll.between(36, 100) * kib;
  const plan chosen = roll.one_in(4) ? plan() : random_plan(roll);
  const bool queued = roll.one_in(3);
  CAPTURE(seed, items, steps, multiple, least, most, budget, chosen.text(), queued);

  context device = fresh_context(source, on_device(budget));
  const mixed_values start = random_values(shapes, items, seed);
  const auto placed = [&](const std::vector<word>& values) {
    return guarded_array<word>(device, roll.place(), values);
  };
  const auto first = placed(start.first);
  const auto second = placed(start.second);
  const auto input = placed(start.input);
  const auto copy = placed(start.copy);
  const auto table = placed(start.table);
  const auto lists = placed(start.lists);
  const auto history = placed(start.history);
  const auto latest = placed(start.latest);
  std::vector<word> sums = start.sums;
  call_record calls{std::vector<std::size_t>(steps)};

  const auto step = [&](chunk c, auto... parameters) {
    calls.add(c);
    mix(c, {shapes.first_shape, shapes.second_shape, shapes.input_shape, shapes.copy_shape,
            parameters...});
  };
  const any_job work =
      job("mix", items, shaped(state(first), shapes.first_shape),
          shaped(state(second), shapes.second_shape), shaped(in(input), shapes.input_shape),
          shaped(copy_of(copy), shapes.copy_shape), in(table), in(start.starts).split_offsets(),
          in(lists).split_at(start.starts), inout(history).split(), out(latest).split(),
          temporary<word>().halo(1), xferkit::reduce(sums, 0, std::plus<>()))
          .gpu(step)
          .cpu(step)
          .multiple_of(multiple)
          .chunk_items(least, most)
          .steps(steps);
  mixed_values expected = start;
  bool ran = true;
  try {
    if (queued) {
      chosen == plan() ? device.run_async(work, nullptr) : device.run_async(work, chosen, nullptr);
      device.synchronize();
    } else {
      chosen == plan() ? device.run(work) : device.run(work, chosen);
    }
    expected = plain_loop(start, shapes, items, steps);
  } catch (const error& failure) {
    CAPTURE(failure.what());
    REQUIRE(failure.code() == errc::out_of_memory);
    REQUIRE((chosen.setting("fuse") || chosen.setting("chunk") || chosen.setting("depth")));
    ran = false;
  }

  CHECK(first.holds(expected.first));
  CHECK(second.holds(expected.second));
  CHECK(input.holds(start.input));
  CHECK(copy.holds(start.copy));
  CHECK(history.holds(expected.history));
  CHECK(latest.holds(expected.latest));
  CHECK(sums == expected.sums);
  CHECK(calls.in_order);
  CHECK(calls.next_item == std::vector<std::size_t>(steps, ran ? items : 0));
  CHECK(calls.smallest >= least);
  CHECK(calls.largest <= most);
  CHECK(calls.begins_divisor % multiple == 0);
  return ran;
}

DEVICE_CASE("Random jobs with steps give what a plain loop does", "") {
  const std::uint64_t jobs = source.on_gpu() ? 100 : 200;
  std::uint64_t ran = 0;
  for (std::uint64_t seed = 1; seed <= jobs; ++seed)
    ran += check_random_job(source, seed) ? 1U : 0U;
  CHECK(ran > jobs * 3 / 4);
}

DEVICE_CASE("Every fuse and chunk size gives the same state", "") {
  context device = fresh_context(source, on_device(24 * kib));
  for (const row_shape shape : {row_shape{16, 1, 1, 1, 1}, {16, 2, 0, 0, 0}, {16, 0, 3, 2, 1}}) {
    blending grid(331, shape);
    for (const std::size_t fuse : {1U, 2U, 3U, 7U, 20U}) {
      for (const std::size_t rows : {2U, 9U, 30U}) {
        const plan chosen =
            plan("pipelined").with_number("fuse", fuse).with_bytes("chunk", rows * 64);
        CAPTURE(shape.before, shape.after, chosen.text());
        grid.values = grid.start;
        device.run(grid.work(13), chosen);
        CHECK(grid.is_after(13));
      }
    }
  }
}

}  // namespace
}  // namespace xferkit::test::stepped
