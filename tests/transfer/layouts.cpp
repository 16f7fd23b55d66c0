// Boxes of any number of axes in any order, and lists of them, against a plain loop.

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "context/copies.hpp"
#include "support/model_cases.hpp"
#include "transfer/request.hpp"

namespace xferkit::test {
namespace {

using octet = std::uint8_t;
using sizes = std::vector<std::size_t>;

/// Elements of a given shape somewhere in an array.
struct placed_box {
  sizes extents;
  std::vector<std::ptrdiff_t> strides;  ///< In bytes.
  std::size_t first = 0;
  std::size_t end = 0;  ///< Of the room that it takes.

  /// Where each element lies, in the dense order.
  [[nodiscard]] sizes places() const {
    sizes found{first};
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      sizes longer;
      for (const std::size_t start : found) {
        for (std::size_t i = 0; i < extents[axis]; ++i)
          longer.push_back(start + i * static_cast<std::size_t>(strides[axis]));
      }
      found = std::move(longer);
    }
    return found;
  }

  [[nodiscard]] detail::view_spec in(octet* array, std::size_t element_size) const {
    detail::view_spec spec = detail::point_at(array + first);
    spec.element_size = element_size;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      spec.add_dimension(extents[axis], strides[axis]);
    return spec;
  }
};

/// Permutes, pads and reverses the axes at random, from the byte `start` on.
placed_box place(const sizes& extents, std::size_t element_size, std::size_t start,
                 std::mt19937& random) {
  placed_box made{extents, std::vector<std::ptrdiff_t>(extents.size()), start};
  sizes order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const bool plain = random() % 4 == 0;
  if (!plain && random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  std::size_t step = element_size;
  int paddings = plain ? 0 : 2;
  for (const std::size_t axis : order) {
    if (random() % 4 == 0 && paddings-- > 0) step += element_size * (1 + random() % 2);
    const bool backwards = !plain && random() % 8 == 0;
    made.strides[axis] = static_cast<std::ptrdiff_t>(backwards ? 0 - step : step);
    if (backwards) made.first += (extents[axis] - 1) * step;
    step *= extents[axis];
  }
  made.end = start + step;
  return made;
}

sizes random_shape(std::size_t elements, std::mt19937& random) {
  sizes extents(1 + random() % 12, 1);
  for (std::size_t count = 1; count < elements;) {
    std::size_t& grown = extents[random() % extents.size()];
    count /= grown;
    grown += 1 + random() % grown;
    count *= grown;
  }
  return extents;
}

detail::view_spec list_of(const std::vector<detail::view_spec>& members) {
  detail::view_spec all = members.front();
  const auto listed = std::make_shared<detail::array_list>();
  listed->members = members;
  for (const detail::view_spec& each : members) listed->add(each.data, each.count);
  all = {detail::view_spec::form::list, nullptr, detail::unbounded, listed->offsets.back(),
         all.element_size};
  all.arrays = listed;
  return all;
}

void require_random_copy(context& device, unsigned seed, std::size_t bytes) {
  std::mt19937 random(seed);
  const std::size_t element_size = std::size_t{1} << (random() % 4);
  const std::size_t members = random() % 2 == 0 ? 1 : 2 + random() % 12;
  std::array<std::vector<placed_box>, 2> sides;
  for (std::size_t i = 0; i < members; ++i) {
    sizes shape = random_shape(bytes / members / element_size, random);
    for (std::vector<placed_box>& side : sides) {
      side.push_back(place(shape, element_size, side.empty() ? 0 : side.back().end, random));
      if (random() % 8 == 0) std::shuffle(shape.begin(), shape.end(), random);
    }
  }
  const std::vector<octet> values = seeded<octet>(sides[0].back().end, seed);
  std::vector<octet> expected(sides[1].back().end, 7);
  const placement from_kind = all_placements[random() % all_placements.size()];
  const placement to_kind = all_placements[random() % all_placements.size()];
  const unsigned form = random() % 4;
  CAPTURE(seed, bytes, members, element_size, from_kind, to_kind, form);
  guarded_array<octet> from(device, from_kind, values);
  guarded_array<octet> to(device, to_kind, expected);

  std::vector<detail::copy_pair> pairs;
  std::array<std::vector<detail::view_spec>, 2> lists;
  for (std::size_t i = 0; i < members; ++i) {
    const sizes read = sides[0][i].places();
    const sizes written = sides[1][i].places();
    for (std::size_t k = 0; k < read.size(); ++k)
      std::copy_n(&values[read[k]], element_size, &expected[written[k]]);
    pairs.push_back({lists[0].emplace_back(sides[0][i].in(from.data(), element_size)),
                     lists[1].emplace_back(sides[1][i].in(to.data(), element_size))});
  }
  if (form / 2 == 0) pairs = {{list_of(lists[0]), list_of(lists[1])}};
  detail::copy_on(device, pairs, nullptr, form % 2 == 0);
  device.synchronize();
  CHECK(to.holds(expected));
}

DEVICE_CASE("Random layouts are copied as a plain loop copies them", "[sanitize]") {
  context& device = source.next();
  for (unsigned seed = 0; seed < 300; ++seed)
    require_random_copy(device, seed, std::size_t{64} << (seed % 10));
}

DEVICE_CASE("So are large ones, which take several blocks", "") {
  context& device = source.next();
  for (unsigned seed = 0; seed < (source.on_gpu() ? 40U : 6U); ++seed)
    require_random_copy(device, 1000 + seed, 3 * mib);
}

DEVICE_CASE("Short stretches travel with their gaps, which land nowhere", "[sanitize]") {
  context_options options = isolated();
  options.threads = 1;
  context device = source.on_gpu() ? context(options) : context(host_device{}, options);
  for (const auto& [width, step, pitch] :
       {std::array<std::size_t, 3>{3, 3, 11}, {68, 1, 84}, {273, 1, 315}}) {
    CAPTURE(width);
    const std::size_t rows = (source.on_gpu() ? 10 : 3) * mib / pitch;
    const std::vector<octet> x = seeded<octet>((rows - 1) * pitch + (width - 1) * step + 1, 1);
    std::vector<octet> expected(rows * width);
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] = x[i / width * pitch + i % width * step];
    for (const placement kind : {placement::pageable, placement::pinned}) {
      guarded_array<octet> from(device, kind, x);
      guarded_array<octet> to(device, placement::device, std::vector<octet>(expected.size()));
      device.copy(box(from.data(), {rows, width}, {pitch, step}),
                  array_ref(to.data(), expected.size()));
      CHECK(to.holds(expected));
    }
  }
}

DEVICE_CASE("More pinned rows than a launch has parameters for are gathered", "[sanitize]") {
  context& device = source.next();
  constexpr std::size_t count = 5000;
  constexpr std::size_t width = 64;
  const std::vector<word> x = seeded(count * width, 1);
  std::vector<int> backwards(count);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  std::vector<word> expected(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    expected[i] = x[(count - 1 - i / width) * width + i % width];
  guarded_array<word> table(device, placement::pinned, x);
  guarded_array<word> there(device, placement::device, x);
  device.copy(rows(array_ref(table.data(), x.size()), width, backwards),
              array_ref(there.data(), x.size()));
  CHECK(there.holds(expected));
}

TEST_CASE("Rows of every short length are gathered and scattered without their gaps") {
  constexpr std::size_t count = 5;
  for (std::size_t bytes = 1; bytes <= 70; ++bytes) {
    CAPTURE(bytes);
    const std::size_t pitch = bytes + 3;
    std::vector<std::byte> dense(count * bytes);
    std::vector<std::byte> expected(count * pitch);
    for (std::size_t i = 0; i < dense.size(); ++i)
      expected[i / bytes * pitch + i % bytes] = dense[i] = static_cast<std::byte>(1 + i % 251);
    std::vector<std::byte> spread(expected.size());
    const detail::view rows(spread.data(), {bytes, pitch, count});
    rows.write(0, dense.size(), dense.data());
    CHECK(spread == expected);
    std::vector<std::byte> gathered(dense.size());
    rows.read(0, gathered.size(), gathered.data());
    CHECK(gathered == dense);
  }
}

TEST_CASE("A box is widened only where its gaps are cheap") {
  std::vector<std::byte> memory(1);
  detail::strided_box pixels{memory.data(), 1};
  for (const detail::axis each : {detail::axis{100, 3}, {50, 8192}}) pixels.extend(each);
  CHECK(!detail::widen(pixels, 2));
  const auto widened = detail::widen(pixels, 10);
  REQUIRE(widened);
  CHECK(widened->bytes == 50 * 298);
  CHECK(widened->wanted_before(298 + 4) == 102);
  CHECK(widened->wanted_before(widened->bytes) == 5000);
}

DEVICE_CASE("A list of boxes is a job's buffer, and a copy's side", "") {
  context& device = source.next();
  const std::vector<word> x = seeded(6000, 1);
  std::vector<word> dense;
  std::vector<view<const word>> transposed;
  for (std::size_t image = 0; image < 5; ++image) {
    transposed.push_back(box(x.data() + 1200 * image, {3, 20, 20}, {1, 60, 3}));
    for (std::size_t i = 0; i < 1200; ++i) dense.push_back(x[1200 * image + i % 400 * 3 + i / 400]);
  }
  std::vector<word> y(x.size());
  kept<word> there = device.keep(y);
  device.copy(list(transposed), there);
  there.fetch();
  CHECK(same(y, dense));

  std::vector<word> expected(x.size());
  kernels::transform(whole(x.size()), dense.data(), expected.data());
  for (const char* text : {"pageable", "pipelined:chunk=4KiB"}) {
    std::vector<word> results(x.size());
    const auto work = job("images", x.size(), in(list(transposed)).split(), out(results).split());
    device.run(with_function(work, kernels::transform), plan(text));
    CHECK(same(results, expected));
  }
}

TEST_CASE("A column-major block is walked in memory order, in one call of the driver") {
  std::vector<std::byte> memory(1);
  const auto block = [&](std::size_t pitch, std::size_t plane, memory_kind kind) {
    detail::strided_box made{memory.data(), 4};
    for (const detail::axis each : {detail::axis{8, plane}, {16, pitch}, {512, 4}})
      made.extend(each);
    return detail::located_view{detail::view(made), made.bytes(), kind, true};
  };
  detail::copy_leg leg{block(2048, 32768, memory_kind::device),
                       block(4096, 131072, memory_kind::pageable), 4 * 8 * 16 * 512};
  detail::put_in_memory_order(leg, true);
  CHECK(leg.to.data.is_dense());
  CHECK(leg.from.data.stretch_bytes() == 2048);
  REQUIRE(leg.as_one_call);
  CHECK(leg.as_one_call->slices == 8);
  CHECK(leg.as_one_call->from.rows_a_slice == 32);
}

}  // namespace
}  // namespace xferkit::test
