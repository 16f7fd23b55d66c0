#pragma once

#include <cuda.h>

#include <cstddef>

#include "preload/counters.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::preload {

/// One end of a copy.
struct copy_side {
  std::byte* base = nullptr;                  ///< The first byte that is copied.
  CUmemorytype type = CU_MEMORYTYPE_UNIFIED;  ///< As the call declares it.
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
};

/// Any of the driver's copy calls, as slices of rows. Rows and slices that adjoin on both sides are
/// merged.
struct copy_call {
  copy_side to;
  copy_side from;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t slices = 1;
  bool regular = true;  ///< False for arrays, and for whatever the driver may refuse.
  bool blocking = true;
  CUstream stream = nullptr;  ///< A default stream has its explicit handle.

  [[nodiscard]] std::size_t bytes() const {
    return detail::saturating_multiply(detail::saturating_multiply(row_bytes, rows), slices);
  }
  /// The length of memory that a side spans, gaps included.
  [[nodiscard]] std::size_t extent(const copy_side& side) const;
  [[nodiscard]] heading declared_heading() const;
  /// Whether it says that both sides are the host's, or that neither is.
  [[nodiscard]] bool stays_on_one_side() const;

  [[nodiscard]] const copy_side& host(heading way) const { return way == heading::up ? from : to; }
  [[nodiscard]] const copy_side& device(heading way) const {
    return way == heading::up ? to : from;
  }
};

// By the arguments of each function, without its stream.
[[nodiscard]] copy_call describe(CUdeviceptr to, CUdeviceptr from, std::size_t bytes);
[[nodiscard]] copy_call describe(CUdeviceptr to, const void* from, std::size_t bytes);
[[nodiscard]] copy_call describe(void* to, CUdeviceptr from, std::size_t bytes);
[[nodiscard]] copy_call describe(const CUDA_MEMCPY2D* copy);
[[nodiscard]] copy_call describe(const CUDA_MEMCPY3D* copy);

}  // namespace xferkit::preload
