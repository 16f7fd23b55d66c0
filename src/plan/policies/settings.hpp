#pragma once

#include <xferkit/policy.hpp>

#include <array>
#include <cstddef>
#include <vector>

#include "plan/policies/chunk_size.hpp"

namespace xferkit::detail {

/// What the chunks in flight add up to each way. On most hosts, more is a few percent slower.
inline constexpr std::size_t usual_ring_bytes = std::size_t{24} << 20;

// The settings that the built-in policies share: their defaults, and what they mean.

/// By `staging_cache`.
inline constexpr std::array<std::string_view, 3> staging_cache_names{"keep", "demote", "bypass"};

/// Whether any of the buffer's bytes travel.
[[nodiscard]] bool moves(const buffer_shape& buffer);
/// Whether threads must copy it before a copy engine or a kernel can reach it.
[[nodiscard]] bool needs_staging(const buffer_shape& buffer);
[[nodiscard]] bool is_input(const buffer_shape& buffer);

/// Bytes that need staging, in the busier direction.
[[nodiscard]] std::size_t staged_bytes(const job_shape& shape);
[[nodiscard]] bool is_mostly_staged(const job_shape& shape);
/// The mean length of the pieces of the largest staged buffer; 0 if its bytes lie together.
[[nodiscard]] std::size_t staged_piece_bytes(const job_shape& shape);
/// With pieces this short, threads are the limit, and work best on few and large chunks.
[[nodiscard]] bool has_tiny_pieces(const job_shape& shape);
[[nodiscard]] bool can_register(const job_shape& shape, const device_info& device);

/// The most threads that would each have enough to stage.
[[nodiscard]] std::size_t useful_threads(const job_shape& shape, const device_info& device);
[[nodiscard]] std::size_t default_threads(const job_shape& shape, const device_info& device);

/// `base`, with the default thread count written out if any threads are needed.
[[nodiscard]] plan with_threads(const plan& base, const job_shape& shape,
                                const device_info& device);

[[nodiscard]] bool read_switch(const plan& chosen, std::string_view key, bool fallback);

/// The route that shows a buffer to the kernel in this way, by the plan's `via`.
[[nodiscard]] route route_to(kernel_view view, const buffer_shape& buffer, const plan& chosen);

/// A schedule with every buffer on `route_to(view)`, and with the plan's `chunk`, `depth`,
/// `threads`, `ramp`, `cache`, `block` and `pack`.
[[nodiscard]] schedule read_schedule(const plan& chosen, const job_shape& shape,
                                     const device_info& device, kernel_view view,
                                     std::size_t fallback_chunk);

/// The positions in a plan's `pack`, counted from 0.
[[nodiscard]] std::vector<std::size_t> packed_buffers(const plan& chosen, const job_shape& shape);

}  // namespace xferkit::detail
