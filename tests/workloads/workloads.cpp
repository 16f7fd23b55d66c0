#include <xferkit/context.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstring>
#include <set>

#include "job/units.hpp"
#include "support/devices.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::workloads;
using Catch::Matchers::ContainsSubstring;

std::vector<plan> plans_for(const device_info& device) {
  std::vector<plan> plans{plan("pageable"), plan("pinned"), plan("pipelined"),
                          plan::parse("pipelined:chunk=1KiB")};
  if (device.capabilities.mapping) {
    plans.emplace_back("zero_copy");
    plans.push_back(plan::parse("zero_copy:chunk=3KiB"));
  }
  if (device.capabilities.managed) plans.emplace_back("managed");
  return plans;
}

void check_every_plan(context& device, std::initializer_list<std::size_t> sizes,
                      std::initializer_list<memory_kind> kinds) {
  for (const recipe& entry : catalogue()) {
    for (const std::size_t bytes : sizes) {
      for (const memory_kind memory : kinds) {
        if (memory == memory_kind::managed && !device.device().capabilities.managed) continue;
        const auto made = entry.make({device, bytes, memory});
        for (const plan& chosen : plans_for(device.device())) {
          CAPTURE(entry.name, bytes, to_string(memory), chosen);
          made->reset();
          device.run(made->job(), chosen);
          CHECK(made->check().value_or("right") == "right");
        }
      }
    }
  }
}

void check_awkward_sizes(context& device) {
  // One element, less than a packet, a ragged tail, and whole packets.
  check_every_plan(device, {1, 12, 4099, 20480},
                   {memory_kind::pageable, memory_kind::pinned, memory_kind::managed});
  // Enough rows for gather to have several chunks.
  check_every_plan(device, {700'001}, {memory_kind::pageable});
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

}  // namespace

TEST_CASE("workloads are right under every policy on the host device") {
  context device{host_device{}};
  check_awkward_sizes(device);
}

TEST_CASE("workloads are right under every policy on the GPU", "[gpu]") {
  context& device = test::shared_gpu();
  check_awkward_sizes(device);
}

TEST_CASE("kernels stay inside their arrays", "[gpu][sanitize]") {
  context& device = test::shared_gpu();
  check_every_plan(device, {4099}, {memory_kind::pinned});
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

TEST_CASE("an unknown workload and an impossible size are refused") {
  CHECK_THROWS_WITH(find_recipe("mop"), ContainsSubstring("'mop'") && ContainsSubstring("saxpy"));
  const context device{host_device{}};
  for (const recipe& entry : catalogue()) {
    CHECK_THROWS_WITH(entry.make({device, std::size_t{1} << 62, memory_kind::pageable}),
                      ContainsSubstring("does not fit"));
  }
}
