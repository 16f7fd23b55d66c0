#pragma once

// Ways to run a problem in plain CUDA. None of this code uses xferkit.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "problem.hpp"
#include "workspace.hpp"

namespace xferkit::bench {

/// Runs a problem once, from the host's arrays back to them. It allocates nothing.
using runner = std::function<void()>;

/// One setting of a variant. `prepare` takes memory from the workspace and starts any threads.
struct setting {
  std::string label;
  std::function<runner()> prepare;
};

/// What a variant works with. The problem and the workspace outlive its settings and runners.
struct resources {
  const problem& task;
  workspace& space;
  std::size_t threads;  ///< The most that may be busy, the caller's included.
};

/// cudaMemcpy, kernel, cudaMemcpy.
std::vector<setting> naive(const resources& given);

// In these three, threads move pageable data to and from pinned copies of the whole arrays.

/// Asynchronous copies from pinned memory, on one stream.
std::vector<setting> pinned_copies(const resources& given);
/// The kernel works on pinned memory.
std::vector<setting> zero_copy(const resources& given);
/// Inputs are copied, and the kernel writes its results to pinned memory.
std::vector<setting> mapped_outputs(const resources& given);

/// Chunks overlap on three streams. Pageable data passes through rings that threads fill and drain.
std::vector<setting> pipeline(const resources& given);

/// No kernel and no results: every byte of the problem crosses the link, both ways at once.
std::vector<setting> link_floor(const resources& given);

/// Results this large would only push other data out of the caches.
inline bool worth_streaming(const problem& task) {
  return task.operands.back().host.bytes >= (8U << 20U);
}

}  // namespace xferkit::bench
