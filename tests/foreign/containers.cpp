// A container's real elements are moved, or it is refused.

#include <xferkit/memory_resource.hpp>

#include <Eigen/Core>
#include <Kokkos_Core.hpp>
#include <cuda/std/mdspan>
#include <rmm/mr/per_device_resource.hpp>
#include <unsupported/Eigen/CXX11/Tensor>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

template <class Range>
void require_refused(context& device, Range& range) {
  const std::vector<float> ones(static_cast<std::size_t>(range.size()), 1);
  const auto require_gaps = [](const std::function<void()>& call) {
    require_error(errc::invalid_argument, {"do not follow each other", "xk::box"}, call);
  };
  require_gaps([&] { device.copy(ones, range); });
  require_gaps([&] { static_cast<void>(out(range)); });
  require_gaps([&] { static_cast<void>(device.keep(range)); });
}

TEST_CASE("Eigen's rows and blocks are refused if they have gaps") {
  context device(host_device{}, isolated());
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(4, 4);
  auto row = matrix.row(0);
  auto corner = matrix.block(0, 0, 2, 2);
  auto flat = matrix.block(1, 0, 1, 4);
  Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<2>> every_other(matrix.data(), 4);
  require_refused(device, row);
  require_refused(device, corner);
  require_refused(device, flat);
  require_refused(device, every_other);
  CHECK(matrix.sum() == 0);

  auto columns = matrix.middleCols(1, 2);
  device.copy(std::vector<float>(8, 1), columns);
  device.copy(std::vector<float>(4, 2), box(row.data(), {4}, {row.innerStride()}));
  CHECK(matrix.sum() == 14);
  CHECK(matrix.row(0).sum() == 8);
}

TEST_CASE("Eigen's matrices are boxes in any order, and its tensors ranges") {
  context device(host_device{}, isolated());
  Eigen::MatrixXf matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  Eigen::MatrixXf turned(3, 2);
  static_assert(detail::differ_in_order<decltype(matrix.transpose()), Eigen::MatrixXf>);
  static_assert(!detail::differ_in_order<Eigen::RowVectorXf, Eigen::VectorXf>);
  device.copy(box(matrix.transpose()), box(turned));
  CHECK(turned == matrix.transpose());
  std::vector<float> values(3);
  device.copy(box(matrix.row(1)), values);
  CHECK(values == std::vector<float>{4, 5, 6});
  Eigen::Tensor<float, 3> tensor(1, 3, 1);
  device.copy(values, tensor);
  CHECK(tensor(0, 2, 0) == 6);
}

TEST_CASE("A strided Kokkos view is refused as a range, and moved as a box") {
  const Kokkos::ScopeGuard kokkos;
  context device(host_device{}, isolated());
  Kokkos::View<float**, Kokkos::LayoutRight, Kokkos::HostSpace> table("table", 4, 3);
  auto column = Kokkos::subview(table, Kokkos::ALL, 1);
  require_refused(device, column);
  device.copy(std::vector<float>(12, 1), table);
  device.copy(std::vector<float>{2, 3, 4, 5}, box(column));
  CHECK(table(3, 1) == 5);
  CHECK(table(3, 2) == 1);

  using Kokkos::LayoutLeft, Kokkos::LayoutRight, Kokkos::View;
  static_assert(detail::differ_in_order<View<float**, LayoutLeft>, View<float**, LayoutRight>>);
  static_assert(!detail::differ_in_order<View<float**, LayoutLeft>, View<float**, LayoutLeft>>);
  static_assert(!detail::differ_in_order<View<float*, LayoutLeft>, View<float*, LayoutRight>>);
}

TEST_CASE("A container of one's own is judged by where its elements lie") {
  struct every_other {
    float* first;

    [[nodiscard]] float* data() const { return first; }
    [[nodiscard]] static std::size_t size() { return 4; }
    float& operator[](std::size_t index) const { return first[2 * index]; }
  };
  context device(host_device{}, isolated());
  std::vector<float> memory(8);
  every_other range{memory.data()};
  require_refused(device, range);
}

struct skipping_accessor : cuda::std::default_accessor<float> {
  static float& access(float* first, std::size_t index) { return first[2 * index]; }
  static float* offset(float* first, std::size_t index) { return first + 2 * index; }
};

TEST_CASE("An mdspan is taken only if its accessor reads memory as it is") {
  using shape = cuda::std::dextents<int, 2>;
  context device(host_device{}, isolated());
  std::vector<float> values{1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<float> got(4);
  device.copy(box(cuda::std::mdspan<float, shape, cuda::std::layout_left>(values.data(), 2, 2)),
              got);
  CHECK(got == std::vector<float>{1, 3, 2, 4});
  const cuda::std::mdspan<float, shape, cuda::std::layout_right, skipping_accessor> skipping(
      values.data(), 2, 2);
  require_error(errc::invalid_argument, {"do not follow"},
                [&] { device.copy(box(skipping), got); });
}

TEST_CASE("A context takes its memory from RMM's current resource", "[gpu]") {
  shared_gpu();
  context_options options = isolated();
  options.allocator = allocator_from(rmm::mr::get_current_device_resource_ref());
  context device(options);
  transform_case data(mib);
  data.require_works(device, "pipelined");
}

}  // namespace
}  // namespace xferkit::test
