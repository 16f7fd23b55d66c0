#pragma once

#include <xferkit/export.hpp>
#include <xferkit/options.hpp>

#include <cstdint>
#include <string>

#include "plan/decisions/decision.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// Equal for jobs that share a decision within one context. Cheap enough for every run.
[[nodiscard]] std::uint64_t job_hash(const bound_job& job);

[[nodiscard]] decision_key key_for(const bound_job& job, const engine& machine,
                                   std::string objective);

/// Like `key_for`, but equal for all sizes, kinds of memory and machines.
[[nodiscard]] decision_key findings_key(const bound_job& job, const engine& machine);

/// `time`, or for instance `eds:2.00`.
[[nodiscard]] XFERKIT_EXPORT std::string objective_key(const tune_options& options,
                                                       std::size_t processes = 1);
/// Whether several processes tuned together for it.
[[nodiscard]] bool is_collective(const decision_key& key);

/// Names the machine that a calibration holds for.
[[nodiscard]] std::string machine_key(const engine& machine);

}  // namespace xferkit::detail
