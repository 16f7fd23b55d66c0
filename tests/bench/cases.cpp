#include "bench/cases.hpp"

#include <catch2/catch_test_macros.hpp>

#include <set>

#include "util/units.hpp"

namespace {

using namespace xferkit::microbench;
using xferkit::detail::gib;
using xferkit::detail::mib;

xferkit::device_info gpu_with_managed_budget(std::size_t bytes) {
  xferkit::device_info gpu;
  gpu.budgets.managed = bytes;
  return gpu;
}

std::set<std::string> names_in(const scope& given) {
  std::set<std::string> names;
  for (const bench_case& each : all_cases(given)) {
    if (!names.insert(each.name()).second) FAIL("two benchmarks are named " << each.name());
  }
  return names;
}

std::size_t count_with(const std::set<std::string>& names, const char* part) {
  std::size_t count = 0;
  for (const std::string& name : names) count += name.find(part) != std::string::npos ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE("sizes end at the largest one") {
  using sizes = std::vector<std::size_t>;
  CHECK(sizes_up_to(4, 4) == sizes{4});
  CHECK(sizes_up_to(64, 4) == sizes{4, 16, 64});
  CHECK(sizes_up_to(100, 16) == sizes{4, 64, 100});
}

TEST_CASE("managed benchmarks keep within the budget, and within 256 MiB") {
  const auto roomy = names_in({gib, 1, gpu_with_managed_budget(20 * gib)});
  CHECK(roomy.count("up/managed_demand/256MiB") == 1);
  CHECK(roomy.count("up/managed_demand/1GiB") == 0);
  CHECK(roomy.count("duplex/managed_prefetch/64MiB") == 1);
  CHECK(roomy.count("duplex/managed_prefetch/256MiB") == 0);

  const auto tight = names_in({gib, 1, gpu_with_managed_budget(5 * mib)});
  CHECK(tight.count("down/managed_prefetch/4MiB") == 1);
  CHECK(tight.count("duplex/managed_prefetch/4MiB") == 0);
  CHECK(count_with(tight, "allocate/managed/64MiB") == 0);

  CHECK(count_with(names_in({gib, 1, gpu_with_managed_budget(0)}), "managed") == 0);
}

TEST_CASE("what a device cannot do is not benchmarked") {
  xferkit::device_info gpu = gpu_with_managed_budget(gib);
  gpu.capabilities.concurrent_managed = false;
  gpu.capabilities.registration = false;
  const auto names = names_in({mib, 1, gpu});
  CHECK(count_with(names, "managed_") == 0);
  CHECK(count_with(names, "registered") == 0);
  CHECK(names.count("duplex/pinned/1MiB") == 1);
}

TEST_CASE("host copies double their threads, and end with all of them") {
  const auto names = names_in({mib, 6, std::nullopt});
  CHECK(names.size() == 8);
  for (const char* threads : {"1", "2", "4", "6"}) {
    CHECK(names.count(std::string("host_copy/memcpy/1MiB/threads:") + threads) == 1);
  }
}

TEST_CASE("the pattern exposes stale and damaged words, and ignores the gaps between rows") {
  std::vector<word> words(12);
  const rows area{reinterpret_cast<std::byte*>(words.data()), 8, 3, 16};
  const word seed = fresh_seed();
  write_pattern(area, seed);
  CHECK(holds_pattern(area, seed));
  CHECK_FALSE(holds_pattern(area, fresh_seed()));
  words[2] = 7;
  CHECK(holds_pattern(area, seed));
  words[9] ^= 1U;
  CHECK_FALSE(holds_pattern(area, seed));
}
