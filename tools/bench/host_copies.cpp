// Copies within host memory, which bound how fast pageable data can be staged.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "bench/cases.hpp"
#include "platform/host_copy.hpp"
#include "platform/team.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {
namespace {

/// More than most CPUs' caches hold.
constexpr std::size_t host_copy_bytes = 256 * detail::mib;

using copy_function = void (*)(std::byte* to, const std::byte* from, std::size_t bytes);

void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

reading measure_host_copy(workbench& bench, copy_function copy, std::size_t bytes,
                          std::size_t threads) {
  std::byte* from = bench.host_source.get(memory::pageable, bytes);
  std::byte* to = bench.host_target.get(memory::pageable, bytes);
  detail::team workers(threads, {});
  // Enough shares that the pool employs every thread.
  const std::size_t share = std::clamp<std::size_t>(bytes / (8 * threads), 64, 128 * detail::kib);
  const auto copy_all = [&] {
    workers.parallel_for(bytes, share, [=](std::size_t first, std::size_t count) {
      copy(to + first, from + first, count);
    });
  };

  const word seed = fresh_seed();
  write_pattern(one_row(from, bytes), seed);
  copy_all();
  require_arrived(holds_pattern(one_row(to, bytes), seed));
  return {bench.sample([&] { return harness::seconds_of(copy_all); }), bytes};
}

}  // namespace

void add_host_copies(const scope& given, std::vector<bench_case>& cases) {
  const std::size_t bytes = std::min(host_copy_bytes, given.largest_bytes);
  const std::size_t most = std::min(given.threads, detail::team::most_threads);
  const auto add = [&](const char* method, copy_function copy) {
    for (std::size_t doubled = 1; doubled < 2 * most; doubled *= 2) {
      const std::size_t threads = std::min(doubled, most);
      cases.push_back(
          {"host_copy", method, fmt::format("{}/threads:{}", detail::exact_size(bytes), threads),
           std::nullopt,
           [=](workbench& bench) { return measure_host_copy(bench, copy, bytes, threads); }});
    }
  };
  add("memcpy", copy_plainly);
  add("streaming", detail::copy_streaming);
}

}  // namespace xferkit::microbench
