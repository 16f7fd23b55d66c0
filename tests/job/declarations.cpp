// What may be declared, and what must not compile.

#include <functional>
#include <list>
#include <string_view>
#include <type_traits>
#include <utility>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

struct opted_in {
  opted_in() = default;
  opted_in(const opted_in& other) : value(other.value + 0) {}
  opted_in& operator=(const opted_in&) = default;

  word value = 0;
};

}  // namespace
}  // namespace xferkit::test

template <>
struct xferkit::is_bitwise_copyable<xferkit::test::opted_in> : std::true_type {};

namespace xferkit::test {
namespace {

template <template <class> class Expression, class T, class = void>
constexpr bool compiles = false;
template <template <class> class Expression, class T>
constexpr bool compiles<Expression, T, std::void_t<Expression<T>>> = true;

template <class T>
using as_in = decltype(in(std::declval<T>()));
template <class T>
using as_out = decltype(out(std::declval<T>()));
template <class T>
using as_inout = decltype(inout(std::declval<T>()));
template <class T>
using as_append = decltype(append(std::declval<T>(), std::declval<std::size_t&>()));
template <class T>
using as_offsets = decltype(std::declval<buffer<const word*>>().split_at(std::declval<T>()));
template <class T>
using as_kept = decltype(std::declval<context&>().keep(std::declval<T>()));
template <class T>
using as_registered = decltype(registration(std::declval<T>()));

template <template <class> class Expression>
constexpr bool needs_a_lasting_range =
    compiles<Expression, std::vector<int>&>&& compiles<Expression, std::array<int, 3>&>&&
        compiles<Expression, int (&)[3]> &&
    !compiles<Expression, std::vector<int>> && !compiles<Expression, const std::vector<int>> &&
    !compiles<Expression, std::array<int, 3>> && !compiles<Expression, std::string> &&
    !compiles<Expression, std::list<int>&> && !compiles<Expression, std::vector<bool>&> &&
    !compiles<Expression, int*&>;

TEST_CASE("An owning temporary or a scattered range does not compile") {
  STATIC_CHECK(needs_a_lasting_range<as_in>);
  STATIC_CHECK(needs_a_lasting_range<as_out>);
  STATIC_CHECK(needs_a_lasting_range<as_inout>);
  STATIC_CHECK(needs_a_lasting_range<as_append>);
  STATIC_CHECK(needs_a_lasting_range<as_offsets>);
  STATIC_CHECK(needs_a_lasting_range<as_kept>);
  STATIC_CHECK(needs_a_lasting_range<as_registered>);
  STATIC_CHECK(compiles<as_in, std::string_view>);
  STATIC_CHECK(compiles<as_in, kept<int>&>);
  STATIC_CHECK_FALSE(compiles<as_in, kept<int>>);
}

TEST_CASE("Inputs reach the function as const") {
  STATIC_CHECK(std::is_same_v<as_in<std::vector<int>&>, buffer<const int*>>);
  STATIC_CHECK(std::is_same_v<as_out<std::vector<int>&>, buffer<int*>>);
}

TEST_CASE("Chaining on a temporary returns by value and owners only move") {
  using plain = job<int*>;
  STATIC_CHECK(std::is_same_v<decltype(std::declval<plain>().multiple_of(2)), plain>);
  STATIC_CHECK(std::is_same_v<decltype(std::declval<plain&>().multiple_of(2)), plain&>);
  STATIC_CHECK(std::is_convertible_v<plain, any_job>);
  STATIC_CHECK_FALSE(std::is_copy_constructible_v<context>);
  STATIC_CHECK_FALSE(std::is_copy_constructible_v<registration>);
  STATIC_CHECK(std::is_nothrow_move_constructible_v<context>);
  STATIC_CHECK(std::is_nothrow_copy_constructible_v<error>);
}

TEST_CASE("A type that is not trivially copyable can be opted in") {
  STATIC_CHECK_FALSE(is_bitwise_copyable<std::pair<int, int>>::value);
  STATIC_CHECK_FALSE(std::is_trivially_copyable_v<opted_in>);
  std::vector<opted_in> values(3000);
  context device(host_device{}, isolated());
  device.run(job("number", values.size(), out(values).split()).cpu([](chunk c, opted_in* part) {
    for (std::size_t i = 0; i < c.size; ++i) part[i].value = static_cast<word>(c.begin + i);
  }),
             plan::parse(small_pipeline));
  CHECK(opted_in(values.back()).value == 2999);
}

/// Maps what is read, and copies what is written.
class map_inputs final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "map_inputs"; }

  [[nodiscard]] offer propose(const job_shape& /*shape*/,
                              const device_info& /*device*/) const override {
    return {{plan(name())}, ""};
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& /*device*/) const override {
    chosen.allow_only({});
    schedule arranged;
    for (const buffer_shape& declared : shape.buffers) {
      const bool read = declared.role == buffer_role::in;
      arranged.routes.push_back(
          {host_access::staged, read ? kernel_view::mapped : kernel_view::copied});
    }
    return arranged;
  }
};

TEST_CASE("A user's policy runs and competes") {
  context device(host_device{}, isolated());
  device.add_policy(std::make_shared<map_inputs>());
  transform_case data;
  data.require_works(device, "map_inputs");
  CHECK(showing(device.tune(data.work()), "map_inputs").status == status::ok);
  require_error(errc::invalid_argument, {"map_inputs"},
                [&] { device.add_policy(std::make_shared<map_inputs>()); });
}

}  // namespace
}  // namespace xferkit::test
