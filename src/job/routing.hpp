#pragma once

#include <xferkit/schedule.hpp>

#include <optional>

#include "device/backend.hpp"
#include "job/bound_job.hpp"

namespace xferkit::detail {

/// The route that a buffer really takes, without the steps that its memory makes needless.
/// Throws `errc::unsupported` if the device or the declaration rules `asked` out.
[[nodiscard]] route settle_route(const bound_job& job, const bound_buffer& buffer, route asked,
                                 const device_description& described);

/// The kind of library memory in which the kernel sees a buffer on a settled route.
/// Nothing if it sees the user's own memory.
[[nodiscard]] std::optional<memory_kind> window_kind(const bound_buffer& buffer, const route& way);

/// Whether the function sees what it would in the whole-buffer run: one chunk, in device memory.
[[nodiscard]] bool is_whole_and_copied(const schedule& planned);

/// The schedule with every route that would make the caller wait replaced by staging. Nothing if
/// the run cannot be queued ahead at all.
[[nodiscard]] std::optional<schedule> queueable(const bound_job& job, schedule planned,
                                                const device_description& device);

/// Whether the kernel is given the user's ordinary memory as it is. The system may move its pages
/// to the device, so they count as managed memory, and are brought home afterwards.
[[nodiscard]] bool sees_pageable_memory(const bound_buffer& buffer, const route& way);

}  // namespace xferkit::detail
