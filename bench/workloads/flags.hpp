#pragma once

#include <string>
#include <vector>

#include "contest.hpp"
#include "util/units.hpp"

namespace xferkit::bench {

/// The flags that are not Google Benchmark's.
struct flags {
  std::vector<std::size_t> sizes{256 * detail::mib};
  std::vector<memory_kind> memories{memory_kind::pageable};
  std::vector<plan> plans;
  bool quick = false;
  sampling_rules sampling;
};

void print_help();

/// Throws `errc::invalid_argument`.
[[nodiscard]] flags parse_flags(const std::vector<std::string>& arguments);

/// Whether `--benchmark_filter` selects the benchmark of this full name.
[[nodiscard]] bool passes_filter(const std::string& name);

}  // namespace xferkit::bench
