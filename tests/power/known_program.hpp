#pragma once

#include <cstddef>

/// What `known_program count` does.
namespace xferkit::test::known {

// Powers of two, so that a wrong total hints at the kind that was missed.
inline constexpr int chevron_launches = 1;
inline constexpr int per_thread_launches = 2;
inline constexpr int extended_launches = 4;
inline constexpr int cooperative_launches = 8;
inline constexpr int driver_launches = 16;
inline constexpr int captured_kernels = 32;  ///< Launched once, and once more as a child graph.
inline constexpr int launches = chevron_launches + per_thread_launches + extended_launches +
                                cooperative_launches + driver_launches + 2 * captured_kernels +
                                (captured_kernels - 1) * 128;  // With one node disabled.

inline constexpr std::size_t pageable_upload_bytes = std::size_t{32} << 20;
inline constexpr std::size_t pageable_download_bytes = std::size_t{16} << 20;
inline constexpr std::size_t pinned_upload_bytes = std::size_t{8} << 20;
inline constexpr std::size_t pinned_download_bytes = std::size_t{4} << 20;

}  // namespace xferkit::test::known
