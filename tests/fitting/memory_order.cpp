// Jobs on boxes whose axes lie in memory in another order than the function sees them.

#include "job/memory_order.hpp"

#include <array>

#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

/// A box of three axes in a random order, with or without gaps.
struct permuted {
  permuted(context& device, const std::array<std::size_t, 3>& sizes, dice& luck) : extents(sizes) {
    std::array<std::size_t, 3> order{0, 1, 2};
    for (std::size_t turns = luck.between(0, 5); turns != 0; --turns)
      std::next_permutation(order.begin(), order.end());
    std::size_t span = 1;
    for (const std::size_t axis : order) {
      strides.at(axis) = span + (luck.one_in(3) ? luck.between(1, 3) : 0);
      span = strides.at(axis) * extents.at(axis);
    }
    expected = seeded(span, luck.between(1, 99));
    memory = std::make_unique<guarded_array<word>>(
        device, luck.one_in(3) ? placement::pinned : placement::pageable, expected);
  }

  [[nodiscard]] view<word> elements() const {
    return box(memory->data(), {extents[0], extents[1], extents[2]},
               {strides[0], strides[1], strides[2]});
  }
  [[nodiscard]] word& at(std::size_t i) {
    return expected[i / extents[2] / extents[1] * strides[0] +
                    i / extents[2] % extents[1] * strides[1] + i % extents[2] * strides[2]];
  }
  [[nodiscard]] comparison is_right() const { return memory->holds(expected); }

  std::array<std::size_t, 3> extents;
  std::array<std::size_t, 3> strides{};
  std::vector<word> expected;
  std::unique_ptr<guarded_array<word>> memory;
};

DEVICE_CASE("Permuted boxes and lists of them arrive and return element for element", "") {
  for (std::uint64_t seed = 1; seed <= 80; ++seed) {
    CAPTURE(seed);
    dice luck(seed);
    context& device = source.next();
    const std::array sizes{luck.between(1, 30), luck.between(1, 30), luck.between(1, 90)};
    const std::size_t count = sizes[0] * sizes[1] * sizes[2];
    std::array x{permuted(device, sizes, luck), permuted(device, sizes, luck)};
    std::array y{permuted(device, sizes, luck), permuted(device, sizes, luck)};
    const std::size_t members = luck.between(1, 2);
    const auto view_of = [&](auto& boxes) -> view<word> {
      if (members == 1) return boxes[0].elements();
      return list(std::vector{boxes[0].elements(), boxes[1].elements()});
    };
    const any_job work = with_function(
        job("permuted", members * count, in(view_of(x)).split(), inout(view_of(y)).split()),
        kernels::update);
    const plan chosen = plan("pipelined")
                            .with_bytes("chunk", luck.between(500, 90'000))
                            .with_bytes("block", luck.between(4, 200) * 256)
                            .with("gather", luck.one_in(2) ? "kernel" : "threads");
    if (luck.one_in(10))
      CHECK(device.tune(work, racing({small_pipeline})).best().status == status::ok);
    device.run(work);
    device.run(work, chosen);
    device.run_async(work, chosen, nullptr);
    device.synchronize();
    for (std::size_t k = 0; k < members; ++k) {
      for (std::size_t i = 0; i < 3 * count; ++i)
        kernels::update({k * count + i % count, 1, members * count}, &x.at(k).at(i % count),
                        &y.at(k).at(i % count));
      REQUIRE(x.at(k).is_right());
      REQUIRE(y.at(k).is_right());
    }
  }
}

TEST_CASE("A chunk of a column-major matrix is walked down its columns") {
  constexpr std::size_t side = 1000;
  std::vector<std::byte> matrix(side * side);
  detail::strided_box columns{matrix.data(), 1};
  columns.extend({side, side});
  columns.extend({side, 1});
  const auto legs = detail::legs_in_memory_order(detail::view(columns), 10 * side - 7,
                                                 200 * side + 10, matrix.data());
  REQUIRE(legs.size() == 3);
  CHECK(legs[0].bytes == 7);
  CHECK(legs[1].from.data.base() == &matrix[10]);
  CHECK(legs[1].from.data.stretch_bytes() == 200);
  CHECK(legs[2].bytes == 3);
}

}  // namespace
}  // namespace xferkit::test
