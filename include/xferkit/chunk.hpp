#pragma once

#include <xferkit/export.hpp>

#include <cstddef>

struct CUstream_st;

#ifdef __CUDACC__
#define XFERKIT_DETAIL_HOST_DEVICE __host__ __device__
#else
#define XFERKIT_DETAIL_HOST_DEVICE
#endif

namespace xferkit {

namespace detail {
class scratch_source;
}

/// The same type as `cudaStream_t`, without CUDA's headers.
using stream_t = ::CUstream_st*;

/// The items that one call of a job's function works on.
struct chunk {
  std::size_t begin = 0;  ///< The index of the first item in the whole job.
  std::size_t size = 0;   ///< The number of items; never 0.
  std::size_t total = 0;  ///< The number of items in the whole job.
  /// All GPU work goes here. The same stream for a context's life; null in a `.cpu` function.
  stream_t stream = nullptr;
  std::size_t step = 0;  ///< Which of the job's `steps` this is, counted from 0.

  chunk() = default;
  /// For calling a function yourself, as in a unit test. Such a chunk has no scratch memory.
  chunk(std::size_t first, std::size_t items, std::size_t all_items, stream_t on = nullptr)
      : begin(first), size(items), total(all_items), stream(on) {}

  /// Uninitialised, 512-byte aligned room for `count` elements, in the memory that the function
  /// computes in. It lives until the chunk's work ends, and costs no allocation once warm.
  /// Throws `error` if the device budget cannot give it.
  template <class T>
  [[nodiscard]] T* scratch(std::size_t count) const {
    return static_cast<T*>(take_scratch(count, sizeof(T)));
  }

 private:
  friend class detail::scratch_source;

  [[nodiscard]] XFERKIT_EXPORT void* take_scratch(std::size_t count,
                                                  std::size_t element_size) const;

  detail::scratch_source* scratch_ = nullptr;
};

/// A chunk's part of a buffer declared with `.split_at(offsets)`.
template <class T>
struct ragged {
  T* data = nullptr;      ///< The part's first element.
  std::size_t first = 0;  ///< `offsets[c.begin]`
  std::size_t count = 0;  ///< `offsets[c.begin + c.size] - first`; may be 0.

  /// The element with this index in the whole buffer, as the offsets count.
  [[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE T& operator[](std::size_t index) const {
    return data[index - first];
  }
};

/// Rows of a buffer declared as a `region`. The pitch depends on the plan, so always use it.
template <class T>
struct pitched {
  T* data = nullptr;
  std::size_t pitch = 0;  ///< Elements from the start of one row to the start of the next.

  /// Row 0 is the chunk's first; halo rows before it have negative indices.
  [[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE T* row(std::ptrdiff_t index) const {
    return data + index * static_cast<std::ptrdiff_t>(pitch);
  }
};

/// A chunk's part of a buffer declared with `state`. Both pointers are at item `c.begin`.
template <class T>
struct stepping {
  const T* now = nullptr;  ///< The values before this step, with the halo.
  T* next = nullptr;       ///< For the values after it: write the chunk's own items only.
};

/// Room for one chunk's results of a buffer declared with `append`.
/// Either call `push`, or write `data` and `*count` yourself, as CUB's algorithms do.
template <class T>
struct appender {
  T* data = nullptr;
  unsigned long long* count = nullptr;  ///< Starts at 0. Beyond `capacity`, the run throws.
  std::size_t capacity = 0;             ///< At least the chunk's size.

  /// Atomic on the GPU, so the order varies there: see `buffer::any_order`.
  XFERKIT_DETAIL_HOST_DEVICE void push(const T& value) const {
#ifdef __CUDA_ARCH__
    const unsigned long long index = atomicAdd(count, 1ULL);
#else
    const unsigned long long index = (*count)++;
#endif
    if (index < capacity) data[index] = value;
  }
};

}  // namespace xferkit
