#pragma once

#include "run/engine.hpp"

namespace xferkit::detail {

/// Whether the inputs repeat one value each, so that a chunk that read the wrong part would still
/// get the right result. Split inputs decide, if there are any.
[[nodiscard]] bool inputs_are_constant(const bound_job& job, engine& machine);

/// Puts what the device keeps of a range into a dense copy of it. The host's bytes may be stale.
void read_kept(const bound_buffer& source, std::size_t offset, std::size_t bytes, std::byte* copy,
               engine& machine);

/// The address of a range of a view as the host can read it, if need be in `store`.
[[nodiscard]] const std::byte* readable_piece(const located_view& source, bool on_device,
                                              std::size_t offset, std::size_t bytes,
                                              std::vector<std::byte>& store, engine& machine);

}  // namespace xferkit::detail
