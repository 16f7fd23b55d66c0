// Every view against every other, in every kind of memory.

#include <catch2/catch_test_macros.hpp>

#include "support/application.hpp"
#include "support/model_cases.hpp"
#include "views/scattered.hpp"

namespace xferkit::test {
namespace {

void check_random_copies(devices& source, std::size_t rounds, std::size_t count) {
  std::mt19937_64 random(count);
  const auto any_places = [&] {
    std::vector<placement> places(random() % 4 == 0 ? 3 : 1);
    for (placement& each : places) each = all_placements.at(random() % all_placements.size());
    return places;
  };
  for (std::size_t round = 0; round < rounds; ++round) {
    context& device = source.next();
    const form from_form = all_forms.at(round % all_forms.size());
    const form to_form = all_forms.at(round / all_forms.size() % all_forms.size());
    const auto from_places = any_places();
    const auto to_places = any_places();
    CAPTURE(round, count, from_form, to_form, from_places, to_places);
    const scattered from(device, from_form, from_places, count, random());
    scattered to(device, to_form, to_places, count, random());
    device.copy(from.elements(), to.elements());
    REQUIRE(to.holds(from.values()));

    to.restore();
    const auto app = application::beside(device);
    stream_t stream = app->stream(application::stream_kind::non_blocking);
    device.copy_async(from.elements(), to.elements(), stream);
    app->wait_for(stream);
    REQUIRE(to.holds(from.values()));
    REQUIRE(from.holds(from.values()));
    device.synchronize();
  }
}

DEVICE_CASE("Small views are copied to each other, and nothing else is written", "[sanitize]") {
  check_random_copies(source, 36, 0);
  check_random_copies(source, 36, 24);
  check_random_copies(source, 360, 4824);
}

DEVICE_CASE("Views of many blocks are copied to each other", "") {
  check_random_copies(source, 36, 240'024);
}

DEVICE_CASE("A copy of views waits for its stream, and the caller does not", "") {
  context& device = source.next();
  for (const placement where : {placement::pageable, placement::pinned}) {
    CAPTURE(where);
    const scattered on_device(device, form::box, {placement::device}, 24000, 1);
    const scattered on_host(device, form::list, {where}, 24000, 2);
    const scattered last(device, form::field, {where}, 24000, 3);
    const auto app = application::beside(device);
    stream_t stream = app->stream(application::stream_kind::non_blocking);
    app->close_gate(stream);
    device.copy_async(on_device.elements(), on_host.elements(), stream);
    device.copy_async(on_host.elements(), last.elements(), stream);
    app->open_gates();
    device.synchronize();
    CHECK(last.holds(on_device.values()));
  }
}

DEVICE_CASE("Views are copied without pinned memory to stage in", "") {
  budgets limits;
  limits.pinned = 1;
  context device = fresh_context(source, limits);
  for (const form shape : all_forms) {
    CAPTURE(shape);
    const scattered from(device, shape, {placement::pageable}, 2400, 1);
    std::vector<word> result(2400);
    kept<word> middle = device.keep(result);
    device.copy(from.elements(), middle);
    middle.fetch();
    CHECK(same(result, from.values()));
    result.assign(2400, 0);
    std::vector<word> expected(2400);
    kernels::transform(whole(2400), from.values().data(), expected.data());
    device.run(with_function(job("frugal", 2400, in(from.elements()).split(), out(result).split()),
                             kernels::transform));
    CHECK(same(result, expected));
  }
}

DEVICE_CASE("A source may repeat its elements and run backwards", "") {
  context& device = source.next();
  constexpr std::size_t width = 5000;
  const std::vector<word> row = seeded(width, 1);
  std::vector<word> expected;
  for (int i = 0; i < 3; ++i) expected.insert(expected.end(), row.rbegin(), row.rend());
  for (const placement where : all_placements) {
    CAPTURE(where);
    guarded_array<word> stored(device, where, row);
    detail::view_spec spec = detail::point_at(stored.data() + (width - 1));
    spec.add_dimension(3, 0);
    spec.add_dimension(width, -std::ptrdiff_t{sizeof(word)});
    std::vector<word> result(expected.size());
    kept<word> on_device = device.keep(result);
    device.copy(view<word>(spec), on_device);
    on_device.fetch();
    CHECK(same(result, expected));
  }
}

DEVICE_CASE("A region is a side of a copy", "") {
  context& device = source.next();
  std::vector<word> grid = seeded(40, 1);
  std::vector<word> block(6);
  kept<word> on_device = device.keep(grid);
  device.copy(region(on_device.data() + 11, 3, 2, 10), block);
  CHECK(block == std::vector<word>{grid[11], grid[12], grid[13], grid[21], grid[22], grid[23]});
  device.copy_async(block, region(grid.data(), 1, 6, 2), nullptr);
  device.synchronize();
  CHECK(grid[10] == block[5]);
}

TEST_CASE("Pinned memory does not grow with the table") {
  context device(host_device{}, isolated());
  const std::vector<word> table(16 * mib);
  const std::vector<std::uint8_t> indices{255, 0, 7};
  std::vector<word> found(3 * 128);
  kept<word> on_device = device.keep(found);
  device.copy(rows(table, 128, indices), on_device);
  CHECK(device.held(memory_kind::pinned) < 64 * kib);
}

}  // namespace
}  // namespace xferkit::test
