#include "tune/explain/verdict.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "plan/policies/settings.hpp"

namespace xferkit::detail {
namespace {

template <class Predicate>
bool any_route(const schedule& planned, const job_shape& shape, Predicate matches) {
  for (std::size_t i = 0; i < planned.routes.size(); ++i) {
    const buffer_shape& buffer = shape.buffers[i];
    if (moves(buffer) && buffer.role != buffer_role::reduce && matches(planned.routes[i], buffer))
      return true;
  }
  return false;
}

std::pair<bottleneck, std::string> judge(const report& found, const schedule& winner,
                                         const job_shape& shape, const machine_rates& rates) {
  const double best = found.best().median_seconds;
  const double link = link_seconds(rates, {found.bytes_in, found.bytes_out});
  const double in_turn =
      link_seconds(rates, {found.bytes_in, 0}) + link_seconds(rates, {0, found.bytes_out});
  const bool maps = any_route(
      winner, shape, [](const route& way, auto&) { return way.view == kernel_view::mapped; });
  const bool packs = any_route(winner, shape, [](const route& way, auto&) { return way.packed; });
  const bool uses_host = any_route(winner, shape, [](const route& way, const buffer_shape& buffer) {
    return way.packed || needs_staging(buffer);
  });
  const bool overlaps = winner.chunk_bytes != 0 || maps;
  const double reachable =
      overlaps ? std::max(link, found.kernel_seconds) : in_turn + found.kernel_seconds;

  if (winner.cpu_threads == winner.threads) {
    return {bottleneck::kernel, "Offloading does not pay: the CPU alone finishes first."};
  }
  if (!rates.measured)
    return {bottleneck::unknown, "The link was not measured, so the limit is unknown."};
  if (std::max(link, found.kernel_seconds) < 2 * rates.round_trip_seconds &&
      best < 12 * rates.round_trip_seconds) {
    return {bottleneck::latency,
            "Bound by launch latency: the job is too small for the link to matter. "
            "Fewer, larger jobs would do more in the same time."};
  }
  if (found.kernel_seconds > (overlaps ? link : in_turn)) {
    return {bottleneck::kernel,
            "Bound by the kernel: it takes longer than the transfers, so only a "
            "faster kernel can gain much."};
  }
  if (best < 0.75 * link && (packs || maps || winner.cpu_threads != 0)) {
    const char* how = packs  ? "packing shrinks the data on the way"
                      : maps ? "only the bytes that the kernel touches travel"
                             : "the CPU does part of the work";
    return {uses_host ? bottleneck::host_copy : bottleneck::link,
            std::string("Faster than the link could move every declared byte, since ") + how +
                ". Bound by " + (uses_host ? "the host's copying." : "the link.")};
  }
  if (uses_host && best > 1.25 * reachable) {
    return {bottleneck::host_copy,
            "Bound by the host's copying: the link waits for data to pass "
            "through pinned memory. More cores would help, or pinned buffers."};
  }
  if (best > 1.5 * reachable) {
    return {bottleneck::latency,
            "Bound by latency: starting and ending the transfers and the kernel "
            "takes a large part of the time."};
  }
  std::string verdict = "Bound by the link: to gain more, move fewer bytes.";
  if (!overlaps && !shape.why_whole.empty() && reachable > 1.25 * found.floor_seconds) {
    verdict += " Upload, kernel and download take turns, since " + shape.why_whole + ".";
  }
  return {bottleneck::link, verdict};
}

}  // namespace

void explain(report& found, const schedule& winner, const job_shape& shape,
             const machine_rates& rates) {
  if (rates.measured) {
    found.floor_seconds =
        std::max(found.kernel_seconds, link_seconds(rates, {found.bytes_in, found.bytes_out}));
  }
  std::tie(found.bottleneck, found.verdict) = judge(found, winner, shape, rates);
}

}  // namespace xferkit::detail
