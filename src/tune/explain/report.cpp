#include <xferkit/error.hpp>
#include <xferkit/report.hpp>

#include "tune/explain/format.hpp"

namespace xferkit {

std::string_view to_string(objective value) noexcept {
  switch (value) {
    case objective::time: return "time";
    case objective::energy: return "energy";
    case objective::edp: return "edp";
    case objective::eds: return "eds";
  }
  return "unknown";
}

std::string_view to_string(status value) noexcept {
  switch (value) {
    case status::ok: return "ok";
    case status::unverified: return "unverified";
    case status::skipped: return "skipped";
    case status::wrong: return "wrong";
    case status::failed: return "failed";
  }
  return "unknown";
}

std::string_view to_string(bottleneck value) noexcept {
  switch (value) {
    case bottleneck::unknown: break;
    case bottleneck::link: return "link";
    case bottleneck::host_copy: return "host_copy";
    case bottleneck::latency: return "latency";
    case bottleneck::kernel: return "kernel";
  }
  return "unknown";
}

const candidate& report::best() const& {
  if (detail::has_winner(*this)) return candidates.front();
  std::string cause = "no plan won";
  if (!candidates.empty()) {
    const candidate& first = candidates.front();
    cause += ": " + first.plan.text() + " has the status " + std::string(to_string(first.status));
    if (!first.reason.empty()) cause += " (" + first.reason + ")";
  }
  error_details details;
  details.job = job;
  throw error(errc::unsupported, cause, details);
}

}  // namespace xferkit
