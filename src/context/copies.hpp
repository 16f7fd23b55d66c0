#pragma once

// For bindings whose arrays each come with a stream of their own. No call here waits for another
// thread's.

#include <xferkit/context.hpp>

#include <functional>
#include <vector>

#include "device/stream_order.hpp"

namespace xferkit::detail {

struct copy_pair {
  view_spec source;
  view_spec destination;
};

/// Copies all pairs as one step of `stream`. Indices are read at once. If it `blocks`, the bytes
/// have arrived when it returns, and it tells `meanwhile` now and then how many are done; that may
/// throw to stop it. Returns `copy_outcome::has_read_source`.
std::function<bool()> copy_on(context& owner, const std::vector<copy_pair>& pairs, stream_t stream,
                              bool blocks,
                              const std::function<void(std::size_t)>& meanwhile = nullptr);

/// Makes `later` wait for the work now on the `earlier` streams.
void follow_streams(context& owner, stream_t later, const std::vector<stream_t>& earlier);

/// The end of the work now on a stream. It must not outlive the context.
[[nodiscard]] stream_order::mark mark_end_of(context& owner, stream_t stream);
[[nodiscard]] bool has_passed(context& owner, const stream_order::mark& end);

}  // namespace xferkit::detail
