#include <algorithm>
#include <array>

#include "handles.hpp"

namespace xferkit::test {
namespace {

/// A view's elements, after a trip through device memory.
std::vector<word> through_device(xk_context* device, const xk_view& source, std::size_t count) {
  std::vector<word> back(count);
  void* memory = nullptr;
  require_ok(xk_allocate(device, XK_DEVICE, count * sizeof(word), &memory));
  const xk_view on_device = xk_array(memory, count, XK_UINT32);
  require_ok(xk_copy(device, source, on_device));
  require_ok(xk_copy_async(device, on_device, words_of(back), nullptr));
  require_ok(xk_synchronize(device));
  require_ok(xk_free(memory));
  return back;
}

DEVICE_CASE("Arrays of every size and kind of memory are copied", "") {
  auto device = open_context(source.on_gpu());
  for (const std::size_t count : {0, 1, 1000, 5'000'001}) {
    const auto x = seeded(count, count);
    CHECK((through_device(device.get(), words_of(x), count) == x));
  }

  const auto x = seeded(100'000, 1);
  require_ok(xk_register(device.get(), x.data(), x.size() * sizeof(word)));
  void* pinned = nullptr;
  require_ok(xk_allocate(device.get(), XK_PINNED, x.size() * sizeof(word), &pinned));
  require_ok(xk_copy(device.get(), words_of(x), xk_array(pinned, x.size(), XK_UINT32)));

  device.reset();  // Memory outlives its context.
  CHECK(std::equal(x.begin(), x.end(), static_cast<word*>(pinned)));
  require_ok(xk_free(pinned));
  require_ok(xk_unregister(x.data()));
}

DEVICE_CASE("Views are copied in their dense order", "") {
  const auto owner = open_context(source.on_gpu());
  xk_context* const device = owner.get();
  auto x = seeded(1000, 1);
  const auto at = [&](std::initializer_list<std::size_t> places) {
    std::vector<word> found;
    for (const std::size_t place : places) found.push_back(x[place]);
    return found;
  };

  // Six dimensions, of which one is trivial, two continue others and one leads backwards.
  const std::array<std::size_t, 6> extents{2, 1, 2, 2, 1, 2};
  const std::array<std::ptrdiff_t, 6> strides{-400, 7, 80, 40, 0, 4};
  CHECK(through_device(device, xk_box(&x[500], 6, extents.data(), strides.data(), XK_UINT32), 16) ==
        at({500, 501, 510, 511, 520, 521, 530, 531, 400, 401, 410, 411, 420, 421, 430, 431}));
  CHECK(through_device(device, xk_box(&x[7], 0, nullptr, nullptr, XK_UINT32), 1) == at({7}));

  const std::array<std::int16_t, 3> indices{499, 3, 499};
  CHECK(through_device(device, xk_rows(words_of(x), 2, xk_array(indices.data(), 3, XK_INT16)), 6) ==
        at({998, 999, 6, 7, 998, 999}));

  const std::array<void*, 3> arrays{&x[10], nullptr, x.data()};
  const std::array<std::size_t, 3> counts{2, 0, 1};
  const xk_view list = xk_list(arrays.data(), counts.data(), 3, XK_UINT32);
  CHECK(through_device(device, list, 3) == at({10, 11, 0}));

  auto expected = x;
  expected[10] = 1, expected[11] = 2, expected[0] = 3;
  require_ok(xk_copy(device, words_of({1, 2, 3}), list));
  CHECK((x == expected));
}

DEVICE_CASE("A box may have gaps in 15 dimensions, of either direction", "") {
  constexpr int rank = 15;
  const std::vector<std::size_t> extents(rank, 2);
  std::vector<std::ptrdiff_t> strides(rank);
  std::vector<std::ptrdiff_t> places{0};
  std::ptrdiff_t reach = 1;
  for (int i = rank - 1; i >= 0; --i) {
    const std::ptrdiff_t step = i % 3 == 0 ? -reach - 2 : reach + 1;
    reach += std::abs(step);
    strides[static_cast<std::size_t>(i)] = step * std::ptrdiff_t{sizeof(word)};
    for (const std::ptrdiff_t place : std::vector(places)) places.push_back(place + step);
  }
  const auto x = seeded(2 * static_cast<std::size_t>(reach), 1);
  const word* const first = x.data() + reach;
  std::vector<word> expected(places.size());
  std::transform(places.begin(), places.end(), expected.begin(),
                 [&](std::ptrdiff_t place) { return first[place]; });
  const xk_view box = xk_box(first, rank, extents.data(), strides.data(), XK_UINT32);
  CHECK((through_device(open_context(source.on_gpu()).get(), box, places.size()) == expected));
}

}  // namespace
}  // namespace xferkit::test
