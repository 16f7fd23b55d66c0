#pragma once

#include <xferkit/plan.hpp>
#include <xferkit/schedule.hpp>

#include <cstddef>
#include <optional>

namespace xferkit::detail {

/// One call of a job's function, made with its input in place and the device idle.
struct call_time {
  std::size_t chunk_bytes = 0;
  double seconds = 0;       ///< Until its work had ended.
  double host_seconds = 0;  ///< Until it returned.
};

/// A stretch of a run under one schedule. It starts where the one before ended.
struct leg {
  plan name;
  schedule planned;               ///< It copies every buffer, and leaves the CPU out.
  bool first_chunk_only = false;  ///< If it starts the run, that chunk is about the smallest.
};

/// Watches a run's first calls, and may have the rest of the items cut in another way. No item is
/// computed twice. Called on the caller's thread.
class pacer {
 public:
  /// For the items from `begin` on. After `refusals` that could not get their memory, one that
  /// needs less, or nothing.
  [[nodiscard]] virtual std::optional<leg> next_leg(std::size_t begin, std::size_t refusals) = 0;
  /// Whether the run is to wait for the next call, and report it.
  [[nodiscard]] virtual bool watches() const = 0;
  /// False ends the leg. The items before `end` have been computed.
  [[nodiscard]] virtual bool goes_on(const call_time& call, std::size_t end) = 0;

 protected:
  ~pacer() = default;
};

}  // namespace xferkit::detail
