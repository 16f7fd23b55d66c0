#include <xferkit/context.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "support/devices.hpp"
#include "util/units.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::workloads;
using Catch::Matchers::ContainsSubstring;

std::vector<plan> plans_for(std::string_view name, const device_info& device) {
  const bool splits = name != "sort";
  const bool maps_everything = name != "sort" && name != "spmv";
  std::vector<plan> plans{plan("pageable"), plan("pinned")};
  if (splits) {
    plans.emplace_back("pipelined");
    plans.push_back(plan::parse("pipelined:chunk=1KiB"));
  }
  if (device.capabilities.mapping && maps_everything) {
    plans.emplace_back("zero_copy");
    plans.push_back(plan::parse("zero_copy:chunk=3KiB"));
  }
  if (device.capabilities.mapping && name == "spmv") {
    plans.push_back(plan::parse("mixed:routes=map/map/map/copy/map,chunk=3KiB"));
  }
  if (device.capabilities.mapping && name == "sort") {
    plans.push_back(plan::parse("mixed:routes=map/copy"));
  }
  if (device.capabilities.managed) plans.emplace_back("managed");
  return plans;
}

/// The workloads whose kernels are this project's own, or compiled into it.
std::vector<recipe> all_but_gemm() {
  std::vector<recipe> recipes;
  for (const recipe& entry : catalogue()) {
    if (std::string_view(entry.name) != "gemm") recipes.push_back(entry);
  }
  return recipes;
}

void check_every_plan(context& device, const std::vector<recipe>& recipes,
                      std::initializer_list<std::size_t> sizes,
                      std::initializer_list<memory_kind> kinds) {
  for (const recipe& entry : recipes) {
    for (const std::size_t bytes : sizes) {
      for (const memory_kind memory : kinds) {
        if (memory == memory_kind::managed && !device.device().capabilities.managed) continue;
        const auto made = entry.make({device, bytes, memory});
        for (const plan& chosen : plans_for(entry.name, device.device())) {
          CAPTURE(entry.name, bytes, to_string(memory), chosen);
          made->reset();
          device.run(made->job(), chosen);
          CHECK(made->check().value_or("right") == "right");
        }
      }
    }
  }
}

void check_awkward_sizes(context& device, const std::vector<recipe>& recipes) {
  // One element, less than a packet, a ragged tail, and whole packets.
  check_every_plan(device, recipes, {1, 12, 4099, 20480},
                   {memory_kind::pageable, memory_kind::pinned, memory_kind::managed});
  // Enough rows for gather to have several chunks.
  check_every_plan(device, recipes, {700'001}, {memory_kind::pageable});
}

/// Device memory whose second element, and so everything after it, is misaligned for packets.
template <class T>
class misaligned {
 public:
  explicit misaligned(const array<std::byte>& host) : host_(host) {
    REQUIRE(cudaMalloc(&base_, host.size() + sizeof(T)) == cudaSuccess);
    REQUIRE(cudaMemcpy(get(), host.data(), host.size(), cudaMemcpyDefault) == cudaSuccess);
  }
  misaligned(const misaligned&) = delete;
  misaligned& operator=(const misaligned&) = delete;
  ~misaligned() { cudaFree(base_); }

  [[nodiscard]] T* get() const { return static_cast<T*>(base_) + 1; }
  [[nodiscard]] std::size_t size() const { return host_.size() / sizeof(T); }
  void fetch() const {
    REQUIRE(cudaMemcpy(host_.data(), get(), host_.size(), cudaMemcpyDefault) == cudaSuccess);
  }

 private:
  array<std::byte> host_;
  void* base_ = nullptr;
};

template <class T>
array<T> array_of(const workload& made, std::size_t index) {
  const array<std::byte>& bytes = made.arrays().at(index);
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

TEST_CASE("workloads are right under every policy on the host device") {
  context device{host_device{}};
  check_awkward_sizes(device, catalogue());
}

TEST_CASE("workloads are right under every policy on the GPU", "[gpu]") {
  context& device = test::shared_gpu();
  check_awkward_sizes(device, all_but_gemm());
}

TEST_CASE("gemm is right under every policy on the GPU", "[gpu]") {
  context& device = test::shared_gpu();
  const recipe& gemm = find_recipe("gemm");
  if (!gemm.is_available(device)) SKIP("cuBLAS is not installed");
  check_awkward_sizes(device, {gemm});
}

TEST_CASE("kernels stay inside their arrays", "[gpu][sanitize]") {
  context& device = test::shared_gpu();
  check_every_plan(device, all_but_gemm(), {4099}, {memory_kind::pinned});
}

TEST_CASE("kernels accept pointers that are not 16-byte aligned", "[gpu][sanitize]") {
  const context& device = test::shared_gpu();
  const request wanted{device, 400'000, memory_kind::pageable};

  const auto map = find_recipe("map").make(wanted);
  const misaligned<float> x(map->arrays()[0]);
  const misaligned<float> y(map->arrays()[1]);
  launch_map(x.size(), x.get(), y.get(), nullptr);
  y.fetch();
  CHECK(map->check().value_or("right") == "right");

  const auto gather = find_recipe("gather").make(wanted);
  const misaligned<float> table(gather->arrays()[0]);
  const misaligned<std::uint64_t> picks(gather->arrays()[1]);
  const misaligned<float> rows(gather->arrays()[2]);
  launch_gather(picks.size(), table.get(), picks.get(), rows.get(), nullptr);
  rows.fetch();
  CHECK(gather->check().value_or("right") == "right");

  const auto stencil = find_recipe("stencil").make(wanted);
  const misaligned<float> grid(stencil->arrays()[0]);
  const misaligned<float> means(stencil->arrays()[1]);
  const std::size_t height = grid.size() / stencil_width;
  launch_stencil(0, height, height, grid.get(), means.get(), nullptr);
  means.fetch();
  CHECK(stencil->check().value_or("right") == "right");

  const auto histogram = find_recipe("histogram").make(wanted);
  std::memset(histogram->arrays()[1].data(), 0, histogram->arrays()[1].size());
  const misaligned<std::uint32_t> values(histogram->arrays()[0]);
  const misaligned<std::uint64_t> counts(histogram->arrays()[1]);
  launch_histogram(values.size(), histogram_binning, values.get(), counts.get(), nullptr);
  counts.fetch();
  CHECK(histogram->check().value_or("right") == "right");
}

TEST_CASE("a check rejects the starting state, and one wrong element") {
  context device{host_device{}};
  for (const recipe& entry : catalogue()) {
    CAPTURE(entry.name);
    // Large enough for the check to use several threads.
    const auto made = entry.make({device, 2 * detail::mib, memory_kind::pageable});
    CHECK(made->check().has_value());

    device.run(made->job(), plan("pageable"));
    REQUIRE_FALSE(made->check().has_value());
    const array<std::byte>& results = made->arrays().back();
    results[results.size() - 1] ^= std::byte{0x40};
    CHECK_THAT(made->check().value_or("right"), ContainsSubstring("expected"));
  }
}

TEST_CASE("the main input has the requested size, and the same varied data every time") {
  const context device{host_device{}};
  constexpr std::size_t bytes = 64 * detail::kib;
  for (const recipe& entry : catalogue()) {
    CAPTURE(entry.name);
    const auto first = entry.make({device, bytes, memory_kind::pageable});
    const auto second = entry.make({device, bytes, memory_kind::pinned});
    const array<std::byte>& input = first->arrays().front();
    CHECK(first->job().name() == entry.name);
    REQUIRE(input.size() == bytes);
    CHECK(std::memcmp(input.data(), second->arrays().front().data(), bytes) == 0);
    CHECK(std::set<std::byte>(input.data(), input.data() + bytes).size() == 256);
  }
}

TEST_CASE("gather copies one row in 256") {
  const context device{host_device{}};
  const auto made = find_recipe("gather").make({device, detail::mib, memory_kind::pageable});
  CHECK(made->arrays().back().size() == detail::mib / 256);
}

TEST_CASE("the checks of filter, sort and gemm reject results in another order") {
  context device{host_device{}};
  for (const auto& [name, results] : {std::pair{"filter", 1}, {"sort", 1}, {"gemm", 2}}) {
    CAPTURE(std::string(name));
    const auto made = find_recipe(name).make({device, 8192, memory_kind::pageable});
    device.run(made->job(), plan("pageable"));
    REQUIRE_FALSE(made->check().has_value());
    const auto words = array_of<std::uint32_t>(*made, results);
    std::swap(words[0], words[1]);
    CHECK(made->check().has_value());
  }
}

TEST_CASE("spmv has empty rows and very long ones") {
  const context device{host_device{}};
  const auto made = find_recipe("spmv").make({device, detail::mib, memory_kind::pageable});
  const auto offsets = array_of<std::uint64_t>(*made, 2);
  std::set<std::uint64_t> lengths;
  for (std::size_t i = 1; i < offsets.size(); ++i) lengths.insert(offsets[i] - offsets[i - 1]);
  CHECK(*lengths.begin() == 0);
  CHECK(*lengths.rbegin() > 1000);
  CHECK(offsets[offsets.size() - 1] == detail::mib / sizeof(float));
}

TEST_CASE("labels are below 256, and count right when they travel packed") {
  context device{host_device{}};
  const auto made = find_recipe("labels").make({device, detail::mib, memory_kind::pageable});
  const auto labels = array_of<std::uint32_t>(*made, 0);
  CHECK(*std::max_element(labels.data(), labels.data() + labels.size()) == 255);
  device.run(made->job(), plan::parse("pipelined:chunk=256KiB,pack=1"));
  CHECK(made->check().value_or("right") == "right");
}

TEST_CASE("every workload is available on the host device") {
  CHECK(available_recipes(context(host_device{})).size() == catalogue().size());
}

TEST_CASE("an unknown workload and an impossible size are refused") {
  CHECK_THROWS_WITH(find_recipe("mop"), ContainsSubstring("'mop'") && ContainsSubstring("saxpy"));
  const context device{host_device{}};
  for (const recipe& entry : catalogue()) {
    CHECK_THROWS_WITH(entry.make({device, std::size_t{1} << 62, memory_kind::pageable}),
                      ContainsSubstring("does not fit"));
  }
}
