#pragma once

#include "device/driver/step_sinks.hpp"

namespace xferkit::detail {

/// A list of pieces travels as a kernel's parameters, so it needs no memory that must outlive the
/// call. Only since CUDA 13 does every GPU take more than 4 KiB of them.
inline constexpr std::size_t few_piece_copies = 168;
inline constexpr std::size_t most_piece_copies = CUDA_VERSION >= 13000 ? 1360 : few_piece_copies;

/// The kernels that gather and scatter, as the current context knows them.
class gather_kernels {
 public:
  /// Loads them. Throws `error` if this GPU cannot run them.
  gather_kernels();

  void launch(const box_copies& step, step_sink& sink) const;
  void launch(const piece_copies& step, step_sink& sink) const;

 private:
  CUfunction one_box_;
  CUfunction many_boxes_;
  CUfunction any_axes_;
  CUfunction short_list_;
  CUfunction long_list_;
  CUfunction pinned_list_;
};

}  // namespace xferkit::detail
