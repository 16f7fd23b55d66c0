#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace xferkit::detail {

// `root` is put in front of /proc and /sys, so that tests can describe other machines.

/// The CPUs in the calling thread's affinity mask.
[[nodiscard]] std::vector<int> allowed_cpus();

/// Those, and the ones that the process had before OpenMP bound this thread.
[[nodiscard]] XFERKIT_EXPORT std::vector<int> process_cpus();

/// The tightest CPU quota on this process's cgroup and its parents, in whole CPUs, at least 1.
[[nodiscard]] XFERKIT_EXPORT std::optional<std::size_t> cpu_quota(const std::string& root = "");

/// How many threads can be busy at once on these CPUs, within the quota.
[[nodiscard]] std::size_t usable_threads(const std::vector<int>& cpus = process_cpus());

// What a context copies with: what its options name, or else `XFERKIT_CPUS` and `XFERKIT_THREADS`,
// or else all that the process may use. Both throw `errc::invalid_argument`.
[[nodiscard]] std::vector<int> choose_cpus(std::vector<int> named);
[[nodiscard]] std::size_t choose_threads(std::size_t asked, const std::vector<int>& cpus);

/// Physical memory, or the cgroup's limit if that is lower.
[[nodiscard]] std::size_t usable_memory(const std::string& root = "");

/// Whether a process keeps its pinned private pages when it forks. Before Linux 5.9, and under WSL,
/// its next write goes to a copy that the GPU does not see.
[[nodiscard]] bool pins_survive_forks();

/// The size of a core's second-level cache, or 0 if the system does not say.
[[nodiscard]] std::size_t core_cache_bytes();

/// Whether the kernel gives transparent huge pages on request.
[[nodiscard]] bool huge_pages_available(const std::string& root = "");

/// The first line of a small file, or nothing if it cannot be read.
[[nodiscard]] std::optional<std::string> read_line(const std::string& path);

}  // namespace xferkit::detail
