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

/// Physical memory, or the cgroup's limit if that is lower.
[[nodiscard]] std::size_t usable_memory(const std::string& root = "");

/// Whether the kernel gives transparent huge pages on request.
[[nodiscard]] bool huge_pages_available(const std::string& root = "");

/// The first line of a small file, or nothing if it cannot be read.
[[nodiscard]] std::optional<std::string> read_line(const std::string& path);

}  // namespace xferkit::detail
