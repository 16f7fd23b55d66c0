#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace xferkit::detail {

// The application's OpenMP runtime, if it has loaded one. xferkit itself links none.

/// The threads that a parallel region would have here, the caller's included. It is 0 without a
/// runtime, inside a region, in a forked child, and off the main thread, where a region would start
/// a second team.
[[nodiscard]] std::size_t openmp_team_size();

/// Calls `body(thread_number)` on each thread of that team. It must not throw.
void run_on_openmp_team(const std::function<void(std::size_t)>& body);

/// The CPUs that the runtime binds its threads to; none if it does not bind them.
[[nodiscard]] std::vector<int> openmp_cpus();

}  // namespace xferkit::detail
