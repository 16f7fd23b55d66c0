#pragma once

// For bindings whose arrays each come with a stream of their own.

#include <xferkit/context.hpp>

#include <functional>
#include <vector>

#include "device/stream_order.hpp"

namespace xferkit::detail {

/// `copy_in_slices` takes milliseconds for this much, and seconds from a slow disk.
inline constexpr std::size_t copy_slice_bytes = std::size_t{256} << 20;

/// Blocks until the work now on these streams has ended.
void wait_for_streams(context& owner, const std::vector<stream_t>& streams);

/// Makes `later` wait for the work now on the `earlier` streams.
void follow_streams(context& owner, stream_t later, const std::vector<stream_t>& earlier);

/// A copy that waits for no stream of the application's, and has ended when it returns. Between two
/// slices it tells `between` the bytes done; that may throw to stop it.
void copy_in_slices(context& owner, const view_spec& source, const view_spec& destination,
                    const std::function<void(std::size_t)>& between);

/// The end of the work now on a stream. It must not outlive the context.
[[nodiscard]] stream_order::mark mark_end_of(context& owner, stream_t stream);
[[nodiscard]] bool has_passed(context& owner, const stream_order::mark& end);

}  // namespace xferkit::detail
