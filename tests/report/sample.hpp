#pragma once

#include <xferkit/results.hpp>

#include <locale>
#include <string>

namespace xferkit::test {

/// Made-up figures, with every field set to something other than its default.
[[nodiscard]] report sample_report();
[[nodiscard]] results sample_results();

/// results-format-1.json, which holds `sample_results()` and must stay readable for good.
[[nodiscard]] std::string stored_sample();

/// A locale that writes 1234.5 as 1.234,5.
[[nodiscard]] std::locale comma_locale();

}  // namespace xferkit::test
