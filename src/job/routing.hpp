#pragma once

#include <xferkit/device_info.hpp>
#include <xferkit/schedule.hpp>

#include <optional>

#include "job/bound_job.hpp"

namespace xferkit::detail {

/// The route that a buffer really takes, without the steps that its memory makes needless.
/// Throws `errc::unsupported` if the device or the declaration rules `asked` out.
[[nodiscard]] route settle_route(const bound_job& job, const bound_buffer& buffer, route asked,
                                 const capabilities& device);

/// The kind of library memory in which the kernel sees a buffer on a settled route.
/// Nothing if it sees the user's own memory.
[[nodiscard]] std::optional<memory_kind> window_kind(const bound_buffer& buffer, const route& way);

}  // namespace xferkit::detail
