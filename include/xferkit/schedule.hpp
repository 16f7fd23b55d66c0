#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace xferkit {

/// How a buffer's host side is reached.
enum class host_access {
  direct,      ///< CUDA gets the user's pointer.
  registered,  ///< The user's memory is pinned for the run; if it cannot be, it is staged.
  staged,      ///< Threads copy it through the library's memory.
};

/// How the kernel sees a buffer.
enum class kernel_view {
  copied,   ///< In device memory.
  mapped,   ///< In pinned host memory, across the link.
  managed,  ///< In managed memory, prefetched to the device and back.
};

/// What becomes of staged data in the CPU's caches. Some CPUs serve the link at half its speed from
/// a core's own caches.
enum class staging_cache {
  keep,    ///< Plain copies.
  demote,  ///< Push it on to the shared cache, if the CPU can. Threads then copy more slowly.
  bypass,  ///< Write it straight to memory: faster for each thread, but more work for the memory.
};

/// The way that one buffer travels. Device memory ignores it; `reduce` results are always copied.
struct route {
  host_access host = host_access::direct;
  kernel_view view = kernel_view::copied;
  /// For staged, copied inputs: shrink narrow integers and constant blocks on the way.
  bool packed = false;
  /// For managed inputs seen in place: advise CUDA to keep the host's copy valid meanwhile.
  bool read_mostly = false;
  /// For a view that is copied directly: copy engines take its strides, and no kernel gathers it.
  bool by_engine = false;
};

/// A plan made concrete for one job: all that a run needs to know.
struct schedule {
  /// One for each buffer, in the job's order.
  std::vector<route> routes;
  /// About this many bytes of a chunk travel in the busier direction. 0 means one chunk.
  /// The job's `chunk_items` take precedence.
  std::size_t chunk_bytes = 0;
  /// Staged copies pass through pinned blocks of at most this size.
  std::size_t block_bytes = std::size_t{4} << 20;
  /// Chunks in flight, and blocks in flight each way.
  std::size_t depth = 1;
  /// Threads that may be busy, the caller's included.
  std::size_t threads = 1;
  /// Start and end with smaller chunks, so that the pipeline fills and drains quickly.
  bool ramp = false;
  staging_cache cache = staging_cache::keep;
  /// How many of `threads` take chunks for the `.cpu` function. All of them: the GPU is not used.
  std::size_t cpu_threads = 0;
  /// If set, the job's contender of this name runs, and the rest is ignored.
  std::string contender;
  /// If not 0, at most this many chunks are in flight, however many blocks `depth` gives them.
  std::size_t most_in_flight = 0;
};

}  // namespace xferkit
