#pragma once

#include <xferkit/policy.hpp>

#include <cstddef>

namespace xferkit::detail {

// How large chunks are, and how many are in flight, unless a plan says otherwise.

/// Chunks up to this size are staged in one block each.
inline constexpr std::size_t largest_staged_chunk = std::size_t{8} << 20;

/// The largest chunk of which `in_flight` take at most a `share` of the device memory that the
/// whole buffers leave. 0 if there is none.
[[nodiscard]] std::size_t chunk_that_fits(const job_shape& shape, const device_info& device,
                                          std::size_t in_flight, double share);
/// The smallest chunk of which what every chunk repeats is only a small part.
[[nodiscard]] std::size_t least_economical_chunk(const job_shape& shape);
/// A chunk size that balances the cost of calls against that of filling the pipeline, and fits the
/// budgets. Where memory is short, fewer chunks are in flight before their halos outweigh them.
[[nodiscard]] std::size_t default_chunk(const job_shape& shape, const device_info& device,
                                        kernel_view view = kernel_view::copied);
/// The bytes of the chunks that a schedule's `chunk_bytes` gives, within the job's `chunk_items`.
[[nodiscard]] std::size_t real_chunk(const job_shape& shape, std::size_t chunk_bytes);
/// How many such chunks may be in flight, up to `depth`.
[[nodiscard]] std::size_t chunks_in_flight(const job_shape& shape, const device_info& device,
                                           std::size_t chunk_bytes, std::size_t depth);
/// The plan in chunks of a size that suits the function, so without smaller ones at its ends.
[[nodiscard]] plan in_chunks_of(const plan& base, std::size_t chunk_bytes);
/// A plan that packs, with the larger chunks that suit packing, if it has chunks at all.
[[nodiscard]] plan with_packed_chunks(const plan& packed, const job_shape& shape,
                                      const device_info& device);
/// Whether the buffers of one chunk would fit in this much memory.
[[nodiscard]] bool fits_whole(const job_shape& shape, std::size_t budget);
/// The same on the device, where the chunk also needs its work space.
[[nodiscard]] bool fits_device_whole(const job_shape& shape, std::size_t budget);

}  // namespace xferkit::detail
