#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "preload/address_range.hpp"
#include "preload/counters.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::preload {

/// One end of a copy.
struct copy_side {
  std::byte* base = nullptr;                  ///< The first byte that is copied.
  CUmemorytype type = CU_MEMORYTYPE_UNIFIED;  ///< As the call declares it.
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
  /// It touches a pin of `--pin`: it is pageable to the program, whatever the driver says.
  bool concealed = false;
  bool inside_pin = false;  ///< Of one whose pages are still the program's, so it is mapped.
};

/// One copy of any of the driver's functions, as slices of rows. Rows and slices that adjoin on
/// both sides are merged.
struct copy_call {
  copy_side to;
  copy_side from;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t slices = 1;
  bool regular = true;         ///< False for arrays, and for whatever the driver may refuse.
  bool reads_in_order = true;  ///< In a batch: its source must be read after earlier work.

  [[nodiscard]] std::size_t bytes() const {
    return detail::saturating_multiply(detail::saturating_multiply(row_bytes, rows), slices);
  }
  [[nodiscard]] bool is_dense() const { return rows == 1 && slices == 1; }
  /// The length of memory that a side spans, gaps included.
  [[nodiscard]] std::size_t extent(const copy_side& side) const;
  /// The same as addresses; none for a CUDA array.
  [[nodiscard]] address_range span(const copy_side& side) const;
  [[nodiscard]] heading declared_heading() const;
  /// Whether it says that both sides are the host's, or that neither is.
  [[nodiscard]] bool stays_on_one_side() const;

  [[nodiscard]] const copy_side& host(heading way) const { return way == heading::up ? from : to; }
  [[nodiscard]] const copy_side& device(heading way) const {
    return way == heading::up ? to : from;
  }
};

/// The copies of one call: one, or a batch.
struct copy_list {
  copy_call* first;
  std::size_t count;
  bool blocking;
  CUstream stream;  ///< A default stream has its explicit handle.
  bool is_batch = false;

  [[nodiscard]] copy_call* begin() const { return first; }
  [[nodiscard]] copy_call* end() const { return first + count; }
  [[nodiscard]] std::size_t bytes() const;
  /// Whether the driver returns from such copies of pageable memory while their stream is busy. It
  /// takes a small upload into buffers of its own, and makes most batches in the background.
  [[nodiscard]] bool return_early(heading way) const;
};

/// What to add to a copy's two addresses. It may wrap around.
struct shift {
  std::uintptr_t to = 0;
  std::uintptr_t from = 0;
};

/// The program's call to the function that it meant. It refers to the callable that it is made of.
class original_call {
 public:
  template <class Forward>
  explicit original_call(Forward& forward)
      : function_([](void* state, const shift* by) { return (*static_cast<Forward*>(state))(by); }),
        state_(&forward) {}

  /// With the program's own arguments, or with a shift for each copy.
  CUresult operator()(const shift* by = nullptr) const { return function_(state_, by); }

 private:
  CUresult (*function_)(void* state, const shift* by);
  void* state_;
};

// By the arguments of each function, without its stream.
[[nodiscard]] copy_call describe(CUdeviceptr to, CUdeviceptr from, std::size_t bytes);
[[nodiscard]] copy_call describe(CUdeviceptr to, const void* from, std::size_t bytes);
[[nodiscard]] copy_call describe(void* to, CUdeviceptr from, std::size_t bytes);
[[nodiscard]] copy_call describe(const CUDA_MEMCPY2D* copy);
[[nodiscard]] copy_call describe(const CUDA_MEMCPY3D* copy);

#if CUDA_VERSION >= 12080
struct batch_arguments {
  const CUdeviceptr* to;
  const CUdeviceptr* from;
  const std::size_t* sizes;
  std::size_t count;
  const CUmemcpyAttributes* attributes;
  const std::size_t* attribute_starts;
  std::size_t attribute_count;
};
[[nodiscard]] std::vector<copy_call> describe(const batch_arguments& batch);
/// Empty if it has CUDA arrays, whose extents are not in bytes.
[[nodiscard]] std::vector<copy_call> describe(const CUDA_MEMCPY3D_BATCH_OP* boxes,
                                              std::size_t count, unsigned long long flags);
#endif

}  // namespace xferkit::preload
