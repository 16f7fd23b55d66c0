#include "preload/dispatch.hpp"

#include <optional>

#include "preload/analysis.hpp"
#include "preload/pin_cache.hpp"
#include "preload/pinned_copies.hpp"
#include "preload/router.hpp"
#include "preload/savings.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

void count(const copy_list& calls, const copy_record& record, double seconds,
           shared_counters& counters) {
  const auto way = static_cast<std::size_t>(record.way);
  add_copies(counters.copies[way][static_cast<std::size_t>(record.taken)], calls.count,
             record.bytes, seconds);
  if (record.pageable) count_savings(calls, record, seconds, counters);
}

CUresult make_copies(const copy_list& calls, original_call original, copy_record& record,
                     bool must_locate) {
  if (pin_cache* const pins = pin_cache::of_process()) {
    return copy_beside_pins(*pins, calls, original, record);
  }
  if (must_locate) locate(calls, record);
  return route_copies(calls, original, record);
}

}  // namespace

CUresult dispatch(const copy_list& calls, original_call original) noexcept {
  const bool crosses = !calls.first->stays_on_one_side();
  shared_counters* const counters = crosses ? watching_counters() : nullptr;
  const std::size_t bytes = calls.bytes();
  const bool is_large = crosses && bytes >= least_examined_bytes;
  if (counters == nullptr && !is_large && pin_cache::of_process() == nullptr) return original();

  copy_record record{bytes, calls.first->declared_heading()};
  if (counters == nullptr) return make_copies(calls, original, record, is_large);

  count_process();
  std::optional<analysed_call> analysis;
  if (counters->analyse != 0) analysis.emplace(calls, *counters);
  const detail::stopwatch clock;
  const CUresult result = make_copies(calls, original, record, is_large);
  if (result != CUDA_SUCCESS || !record.crosses) return result;
  const double seconds = clock.seconds() - record.waited_seconds;
  count(calls, record, seconds, *counters);
  if (analysis) analysis->finish(record, seconds);
  return result;
}

}  // namespace xferkit::preload
