#pragma once

#include <xferkit/export.hpp>

#include <string_view>
#include <type_traits>

namespace xferkit {

/// Where a buffer lives. Registered memory counts as pinned.
enum class memory_kind { pageable, pinned, managed, device };

/// How a job uses a buffer: the function that declared it. A `state` is `inout`.
enum class buffer_role { in, out, inout, reduce, append, temporary };

[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(memory_kind kind) noexcept;
[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(buffer_role role) noexcept;

/// Whether `T` may be moved as bytes. Specialise it to opt in a type such as `__half2`.
template <class T>
struct is_bitwise_copyable : std::is_trivially_copyable<T> {};

}  // namespace xferkit
