#include "preload/dispatch.hpp"

#include <atomic>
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

/// The engine leaves a few MiB after a pause to the driver, until very many have come. But after a
/// pause all caches are cold, and merely asking it or the driver would cost a tenth of such a
/// copy's time.
class rare_copies {
 public:
  [[nodiscard]] bool includes(std::size_t bytes) {
    constexpr detail::profile host;
    constexpr std::size_t most_bytes = 128 * detail::mib;
    return bytes < host.bytes_worth_waking &&
           age_.seconds() - last_end_ > host.seconds_within_a_loop &&
           bytes_.fetch_add(bytes) < most_bytes;
  }
  void note_end() { last_end_ = age_.seconds(); }

  [[nodiscard]] static rare_copies& of_process() {
    static rare_copies all;
    return all;
  }

 private:
  detail::stopwatch age_;
  std::atomic<double> last_end_{-1};
  std::atomic<std::size_t> bytes_{0};
};

void count(const copy_list& calls, const copy_record& record, double seconds,
           shared_counters& counters) {
  const auto way = static_cast<std::size_t>(record.way);
  add_copies(counters.copies[way][static_cast<std::size_t>(record.taken)], calls.count,
             record.bytes, seconds);
  if (record.pageable) count_savings(calls, record, seconds, counters);
}

CUresult make_copies(const copy_list& calls, original_call original, copy_record& record,
                     bool is_large) {
  if (pin_cache* const pins = pin_cache::of_process()) {
    return copy_beside_pins(*pins, calls, original, record);
  }
  if (!is_large) return original();
  rare_copies& rare = rare_copies::of_process();
  const bool is_left = calls.count == 1 && calls.first->is_dense() && rare.includes(record.bytes);
  if (!is_left) locate(calls, record);
  const CUresult result = is_left ? original() : route_copies(calls, original, record);
  rare.note_end();
  return result;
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
