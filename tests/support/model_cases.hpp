#pragma once

#include <xferkit/xferkit.hpp>

#include <vector>

#include "support/cases.hpp"
#include "support/model_kernels.hpp"

namespace xferkit::test {

/// A context of the case's kind that no other case has used.
[[nodiscard]] inline context fresh_context(devices& source, const budgets& limits = {}) {
  context_options options = isolated();
  options.budgets = limits;
  if (source.next().device().ordinal >= 0) return context(options);
  host_device settings;
  settings.seed = source.seed();
  return context(settings, options);
}

/// What `kernels::expand` appends, in order.
[[nodiscard]] inline std::vector<word> expanded(const std::vector<word>& x, word period,
                                                word most) {
  std::vector<word> results;
  for (const word value : x) {
    for (word k = 0; value % period <= most && k < value % period; ++k) {
      results.push_back(value + k);
    }
  }
  return results;
}

/// A job that runs `kernels::expand` in order.
[[nodiscard]] inline any_job expand_job(const std::vector<word>& x, word period, word most,
                                        const buffer<appender<word>>& results) {
  return with_function(job("expand", x.size(), in(x).split(), results),
                       [=](chunk c, const word* values, appender<word> room) {
                         kernels::expand(c, period, most, true, values, room);
                       });
}

}  // namespace xferkit::test
