#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>
#include <functional>

namespace xferkit {

/// Where a context takes its device memory from, in place of `cudaMalloc` and `cudaFree`. Set both
/// functions or neither; `<xferkit/memory_resource.hpp>` makes them for an RMM or CCCL resource.
///
/// They are called with the context's device current, on any thread that uses the context, until
/// the context and its `kept` objects are gone. Both may be ordered on the stream that they get.
/// On the host device that stream is null, and the memory must be the host's.
struct device_allocator {
  /// Any alignment will do. A null result or an exception becomes `errc::out_of_memory`.
  std::function<void*(std::size_t bytes, stream_t stream)> allocate;
  /// Gets what `allocate` got and gave, once the context's work on it has ended. Must not throw.
  std::function<void(void* data, std::size_t bytes, stream_t stream)> deallocate;
};

}  // namespace xferkit
