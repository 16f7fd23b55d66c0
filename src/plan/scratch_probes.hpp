#pragma once

#include <xferkit/policy.hpp>

#include <cstddef>

#include "run/engine.hpp"

namespace xferkit::detail {

/// Until a call has shown otherwise, its scratch memory may be this many times its chunk's bytes.
inline constexpr std::size_t unknown_scratch_factor = 512;

/// Sizes the single chunks with which a run starts where device memory is short. A call is never
/// repeated, so the first is about the smallest. If it asks for scratch memory, more lead up to the
/// usual size.
class scratch_probes {
 public:
  scratch_probes(const engine& machine, const bound_job& job, const device_info& device)
      : machine_(machine), job_(job), device_(device) {}

  [[nodiscard]] std::size_t first();
  /// 0 if enough is known to go on in chunks of `usual` bytes.
  [[nodiscard]] std::size_t next(std::size_t usual);

 private:
  static constexpr std::size_t smallest = 1;

  [[nodiscard]] bool is_tiny(std::size_t chunk_bytes) const;
  /// Whether pinned memory could serve twice this request.
  [[nodiscard]] bool could_spill(std::size_t bytes) const;
  /// Whether a chunk of twice the size may well ask for no more, and is safe to try.
  [[nodiscard]] bool may_be_fixed(const scratch_history& seen) const;

  const engine& machine_;
  const bound_job& job_;
  const device_info& device_;
  std::size_t last_ = 0;    ///< Each is larger than the last, so they end.
  bool may_halve_ = false;  ///< Except for the second.
};

}  // namespace xferkit::detail
