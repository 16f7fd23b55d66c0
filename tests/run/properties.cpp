// Random declarations, sizes, kinds of memory and plans give what a plain loop over the job gives.

#include <algorithm>
#include <limits>

#include "run/scenario.hpp"
#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

reach any_reach(scenario& s) {
  // Now and then a halo is wider than a chunk, or than the job.
  const auto margin = [&] { return s.one_in(3) ? 0 : s.between(1, s.one_in(6) ? 20 : 3); };
  return {s.between(1, 3), margin(), margin(), margin(), margin()};
}

std::size_t length_of(const reach& around, std::size_t items) {
  return (around.ghosts_before + items + around.ghosts_after) * around.per_item;
}

template <class Parameter>
buffer<Parameter> reaching(const buffer<Parameter>& whole_buffer, const reach& around) {
  return whole_buffer.split(around.per_item)
      .halo(around.before, around.after)
      .ghosts(around.ghosts_before, around.ghosts_after);
}

/// Continues `hash` over an item's reach, in an array whose elements are `stride` apart.
word hash_reach(word hash, const word* x, std::size_t stride, const reach& around, std::size_t item,
                std::size_t items) {
  const std::size_t own = around.ghosts_before + item;
  const std::size_t first = (own - std::min(own, around.before)) * around.per_item;
  const std::size_t last =
      std::min((own + around.after + 1) * around.per_item, length_of(around, items));
  for (std::size_t at = first; at < last; ++at) hash = 31 * hash + x[at * stride];
  return hash;
}

void stencil_property(scenario& s) {
  const std::size_t n = s.items();
  const reach around = any_reach(s);
  auto x = s.data(length_of(around, n));
  if (s.one_in(2)) {
    for (word& value : x) value %= 200;  // Narrow enough to be packed.
  }
  const auto table = s.data(s.one_in(4) ? 0 : s.between(1, 2000));
  const std::size_t lead = s.between(0, 2);
  const std::size_t trail = s.between(0, 2);
  const auto y = s.data(lead + n + trail);

  auto expected = y;
  for (std::size_t i = 0; i < n; ++i) {
    const word start = table.empty() ? 0 : table.front() + table.back();
    expected[lead + i] = hash_reach(start, x.data(), 1, around, i, n);
  }

  const auto input = s.vary(reaching(in(s.place(x, x), x.size()), around));
  const auto shared = s.vary(in(s.place(table, table), table.size()));
  const auto output = s.vary(out(s.place(y, expected), y.size()).split().ghosts(lead, trail));
  s.check(
      job("stencil", n, input, shared, output),
      [around, words = table.size()](chunk c, const word* from, const word* whole_table, word* to) {
        kernels::hash_neighbours(c, around, from, whole_table, words, to);
      });
}

void region_property(scenario& s) {
  const std::size_t n = s.items();
  const reach around = any_reach(s);
  const std::size_t width = s.between(0, n > 300 ? 5 : 70);
  const auto any_pitch = [&] { return width + (s.one_in(4) ? 0 : s.between(1, 9)); };
  const std::size_t x_pitch = any_pitch();
  const std::size_t y_pitch = any_pitch();
  const std::size_t x_corner = s.between(0, 2 * x_pitch);
  const std::size_t y_corner = s.between(0, 2 * y_pitch);
  // The arrays end where the regions' last rows do.
  const auto extent = [&](std::size_t rows, std::size_t pitch) {
    return rows == 0 ? 0 : (rows - 1) * pitch + width;
  };
  const std::size_t x_rows = length_of(around, n);
  const auto x = s.data(x_corner + extent(x_rows, x_pitch));
  const auto y = s.data(y_corner + extent(n, y_pitch));

  auto expected = y;
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      expected[y_corner + row * y_pitch + column] +=
          hash_reach(0, &x[x_corner + column], x_pitch, around, row, n);
    }
  }

  const auto input =
      s.vary(reaching(in(region(s.place(x, x) + x_corner, width, x_rows, x_pitch)), around));
  const auto output =
      s.vary(inout(region(s.place(y, expected) + y_corner, width, n, y_pitch)).split());
  s.check(job("region", n, input, output),
          [=](chunk c, pitched<const word> from, pitched<word> to) {
            kernels::hash_columns(c, around, width, from, to);
          });
}

/// Rows that are short, mostly empty or all empty, and often a giant among them.
std::vector<word> any_offsets(scenario& s) {
  const std::size_t longest = s.one_in(8) ? 0 : 9;
  const std::size_t filled_one_in = s.one_in(2) ? 1 : 20;
  const std::size_t giant = s.between(0, 2 * s.items());
  std::vector<word> offsets{static_cast<word>(s.one_in(2) ? 0 : s.between(1, 99))};
  for (std::size_t row = 0; row < s.items(); ++row) {
    const std::size_t length = s.one_in(filled_one_in) ? s.between(0, longest) : 0;
    offsets.push_back(offsets.back() + (row == giant ? s.between(2000, 6000) : length));
  }
  return offsets;
}

void sparse_property(scenario& s) {
  const std::size_t n = s.items();
  const std::vector<word> offsets = any_offsets(s);
  const std::vector<std::int64_t> wide_offsets(offsets.begin(), offsets.end());
  const auto values = s.data(offsets.back() + s.between(0, 3));
  const auto marks = s.data<std::uint8_t>(values.size());

  auto expected_marks = marks;
  std::vector<word> sums(n);
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t at = offsets[row]; at < offsets[row + 1]; ++at) {
      expected_marks[at] = static_cast<std::uint8_t>(values[at] + row);
      sums[row] += values[at];
    }
  }

  const auto starts = s.vary(in(s.place(offsets, offsets), n + 1).split_offsets());
  const auto input = s.vary(in(s.place(values, values), values.size()).split_at(offsets));
  const auto marked =
      s.vary(out(s.place(marks, expected_marks), marks.size()).split_at(wide_offsets));
  const auto summed = s.vary(out(s.place(s.data(n), sums), n).split());
  s.check(job("sparse", n, starts, input, marked, summed), kernels::sum_rows);
}

void reduce_property(scenario& s) {
  const auto x = s.data(s.items());
  const std::size_t count = s.one_in(10) ? 0 : s.between(1, s.one_in(4) ? 3000 : 40);
  constexpr word highest = std::numeric_limits<word>::max();

  std::vector<linear_map> maps(count);
  std::vector<word> least{highest};
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (count != 0) maps[i % count] = maps[i % count].then({x[i] | 1U, x[i] >> 7U});
    least[0] = std::min(least[0], x[i]);
  }

  const auto input = s.vary(in(s.place(x, x), x.size()).split());
  const auto range = s.gathered(
      reduce(s.place(std::vector<linear_map>(count, {7, 7}), maps, true), count, linear_map{},
             [](const linear_map& total, const linear_map& next) { return total.then(next); }));
  const auto scalar = s.gathered(reduce(*s.place(std::vector<word>{0}, least, true), highest,
                                        [](word a, word b) { return std::min(a, b); }));
  s.check(job("reduce", x.size(), input, range, scalar),
          [count](chunk c, const word* values, linear_map* partial_maps, word* partial_least) {
            kernels::fold(c, values, partial_maps, count, partial_least);
          });
}

void append_property(scenario& s) {
  const auto x = s.data(s.items());
  const auto period = static_cast<word>(s.between(1, s.one_in(2) ? 5 : 200));
  const auto most = static_cast<word>(s.between(1, 4));
  const bool in_order = s.one_in(2);

  std::vector<word> expected = expanded(x, period, most);
  if (!in_order) std::sort(expected.begin(), expected.end());
  const std::size_t used = expected.size();
  const auto blank = s.data(used + (s.one_in(2) ? 0 : s.between(1, 500)));
  expected.insert(expected.end(), blank.begin() + static_cast<std::ptrdiff_t>(used), blank.end());

  const auto input = s.vary(in(s.place(x, x), x.size()).split());
  word* target = s.place(blank, expected, true);
  std::size_t* count = s.place<std::size_t>({12345}, {used}, true);
  auto results = s.gathered(append(target, blank.size(), *count));
  if (s.one_in(2)) results = results.at_most(most);
  if (!in_order) results = results.any_order();
  s.check(
      job("append", x.size(), input, results),
      [=](chunk c, const word* values, appender<word> room) {
        kernels::expand(c, period, most, in_order, values, room);
      },
      [=] { std::sort(target, target + (in_order ? 0 : used)); });
}

using property = void (*)(scenario&);

constexpr std::array<property, 5> all_properties{stencil_property, region_property, sparse_property,
                                                 reduce_property, append_property};

/// The seeds share a context, so that what one job leaves behind meets the next.
void check_seeds(devices& source, property holds, std::uint64_t seeds,
                 scenario::trial kind = scenario::trial::plans) {
  context device = fresh_context(source);
  device.add_policy(make_shuffled_policy());
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    scenario drawn(device, seed, kind);
    holds(drawn);
  }
}

/// A GPU takes the first of the same seeds, as its allocations are slow.
std::uint64_t usual_seeds(const devices& source) {
  return source.on_gpu() ? 60 : 600;
}

DEVICE_CASE("Random halos and ghosts give what a loop gives", "") {
  check_seeds(source, stencil_property, usual_seeds(source));
}

DEVICE_CASE("Random regions give what a loop gives", "") {
  check_seeds(source, region_property, usual_seeds(source));
}

DEVICE_CASE("Random sparse rows give what a loop gives", "") {
  check_seeds(source, sparse_property, usual_seeds(source));
}

DEVICE_CASE("Random reductions give what a loop gives", "") {
  check_seeds(source, reduce_property, usual_seeds(source));
}

DEVICE_CASE("Random appends give what a loop gives", "") {
  check_seeds(source, append_property, usual_seeds(source));
}

void any_property(scenario& s) {
  all_properties.at(s.between(0, all_properties.size() - 1))(s);
}

DEVICE_CASE("Tuning a random job finds no plan wrong and changes nothing", "") {
  check_seeds(source, any_property, source.on_gpu() ? 20 : 100, scenario::trial::tuning);
}

TEST_CASE("A few random jobs of each kind stay within their memory", "[gpu][sanitize]") {
  devices source(devices::kind::gpu);
  for (const property holds : all_properties) check_seeds(source, holds, 6);
}

}  // namespace
}  // namespace xferkit::test
