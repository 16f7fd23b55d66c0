// context::copy

#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

using octet = std::uint8_t;

void require_copies_between_all_kinds(context& device, std::size_t bytes) {
  const auto values = seeded<octet>(bytes, bytes);
  const std::vector<octet> blank(bytes, 7);
  for (const placement to : all_placements) {
    guarded_array<octet> destination(device, to, blank, 3);
    for (const placement from : all_placements) {
      CAPTURE(bytes, from, to);
      const guarded_array<octet> origin(device, from, values, 1);
      destination.assign(blank);
      device.copy(origin, destination);
      CHECK(destination.holds(values));
      CHECK(origin.holds(values));
    }
  }
  require_no_pending_error(device);
}

DEVICE_CASE("Small copies work between all kinds of memory", "[sanitize]") {
  context& device = source.next();
  for (const std::size_t bytes : {0, 1, 4099}) require_copies_between_all_kinds(device, bytes);
}

DEVICE_CASE("Large copies work between all kinds of memory", "") {
  context device = fresh_context(source);
  require_copies_between_all_kinds(device, 16 * mib + 5);
  CHECK(device.held(memory_kind::pinned) != 0);  // So threads have staged some.
  require_copies_between_all_kinds(device, mib - 1);
}

DEVICE_CASE("A copy larger than the staging ring goes there and back", "") {
  context& device = source.next();
  const auto values = seeded(11 * mib + 3, 1);
  std::vector<word> back(values.size());
  kept<word> there = device.keep(back);
  device.copy(values, there);
  device.copy(there, back);
  CHECK(same(back, values));
}

DEVICE_CASE("Partly registered memory is copied both ways", "") {
  context& device = source.next();
  constexpr std::size_t piece = 64 * kib;
  for (const std::size_t bytes : {4 * piece, 20 * piece}) {
    const auto values = seeded<octet>(bytes, 1);
    const std::vector<octet> blank(bytes, 7);
    for (const std::size_t pinned_from : {std::size_t{0}, piece, bytes - piece}) {
      for (const placement other : all_placements) {
        CAPTURE(bytes, pinned_from, other);
        guarded_array<octet> partly(device, placement::pageable, values);
        guarded_array<octet> plain(device, other, blank);
        const registration pin(device, partly.data() + pinned_from, piece);
        device.copy(partly, plain);
        CHECK(plain.holds(values));
        partly.assign(blank);
        device.copy(plain, partly);
        CHECK(partly.holds(values));
      }
    }
  }
  require_no_pending_error(device);
}

TEST_CASE("A copy without room for staging still arrives") {
  context_options options = isolated();
  options.budgets.pinned = 1;
  context device(host_device{}, options);
  const auto values = seeded(mib, 1);
  std::vector<word> back(values.size());
  device.copy(device.keep(values), back);
  CHECK(same(back, values));
}

TEST_CASE("A copy between unequal or overlapping ranges is refused") {
  struct view {
    word* first;
    std::size_t count;

    [[nodiscard]] word* data() const { return first; }
    [[nodiscard]] std::size_t size() const { return count; }
  };
  context device(host_device{}, isolated());
  const auto values = seeded(20, 1);
  auto memory = values;
  word* at = memory.data();
  const auto require_refusal = [&](view from, view to, std::string_view cause) {
    require_error(errc::invalid_argument, {"copy", cause}, [&] { device.copy(from, to); });
  };
  require_refusal({at, 10}, {at + 10, 9}, "10 elements");
  require_refusal({at, 10}, {at + 9, 10}, "overlap");
  require_refusal({at + 9, 10}, {at, 10}, "overlap");
  require_refusal({nullptr, 10}, {at, 10}, "null");
  CHECK(same(memory, values));
}

}  // namespace
}  // namespace xferkit::test
