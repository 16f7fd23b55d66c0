// What the functions that make views accept.

#include <xferkit/xferkit.hpp>

#include <catch2/catch_test_macros.hpp>
#include <list>
#include <numeric>

#include "support/devices.hpp"

namespace xferkit::test {
namespace {

template <class T>
auto elements_of(const view<T>& source) {
  std::vector<std::remove_const_t<T>> found(source.size());
  context(host_device{}, isolated()).copy(source, found);
  return found;
}

/// Like a `std::mdspan` of 2 by 3 elements with `layout_left`.
struct column_major {
  int* first;

  static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] static int extent(std::size_t dimension) { return dimension == 0 ? 2 : 3; }
  [[nodiscard]] static int stride(std::size_t dimension) { return dimension == 0 ? 1 : 2; }
  [[nodiscard]] int* data_handle() const { return first; }
};

TEST_CASE("A box takes a pointer, a range or a type like mdspan") {
  std::vector<int> numbers(24);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::size_t two = 2;
  CHECK(elements_of(box(numbers.data() + 1, {two, 2}, {12, 4L})) == std::vector{1, 5, 13, 17});
  CHECK(elements_of(box(numbers, {3}, {0})) == std::vector{0, 0, 0});
  CHECK(elements_of(box(column_major{numbers.data()})) == std::vector{0, 2, 4, 1, 3, 5});
}

TEST_CASE("A field is a scalar, an array of any rank or a struct") {
  struct pair {
    short a;
    short b;
  };
  struct particle {
    char kind;
    int tensor[2][2];
    std::array<int, 2> velocity;
    pair both;
  };
  const std::vector<particle> particles{{'a', {{1, 2}, {3, 4}}, {5, 6}, {7, 8}},
                                        {'b', {{9, 8}, {7, 6}}, {5, 4}, {3, 2}}};
  CHECK(elements_of(field(particles, &particle::kind)) == std::vector{'a', 'b'});
  CHECK(elements_of(field(particles, &particle::tensor)) == std::vector{1, 2, 3, 4, 9, 8, 7, 6});
  CHECK(elements_of(field(particles, &particle::velocity)) == std::vector{5, 6, 5, 4});
  CHECK(elements_of(field(particles, &particle::both)).at(1).b == 2);
}

TEST_CASE("A list takes any container of arrays, and rows any integers") {
  const std::list<std::vector<int>> patches{{1, 2}, {}, {3}};
  const auto all = list(patches);
  CHECK(elements_of(all) == std::vector{1, 2, 3});
  CHECK(all.offsets() == std::vector<std::size_t>{0, 2, 2, 3});

  struct patch {
    int level;
    std::vector<int> density;
  };
  const std::vector<patch> mesh{{0, {4, 5}}, {1, {6}}};
  CHECK(elements_of(list(mesh, &patch::density)) == std::vector{4, 5, 6});

  const std::array table{0, 1, 2, 3, 4, 5};
  const std::array<signed char, 3> narrow{2, 0, 2};
  const std::array<unsigned long long, 1> wide{1};
  CHECK(elements_of(rows(table, 2, narrow)) == std::vector{4, 5, 0, 1, 4, 5});
  CHECK(elements_of(rows(array_ref(table.data(), 6), 3, wide)) == std::vector{3, 4, 5});
}

}  // namespace
}  // namespace xferkit::test
