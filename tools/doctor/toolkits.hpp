#pragma once

#include <optional>

namespace xferkit::doctor {

/// An architecture that nvcc compiles for, and the CUDA releases that do. 12090 is 12.9.
struct nvcc_target {
  unsigned number = 0;
  unsigned first_release = 0;
  std::optional<unsigned> last_release;  ///< If later ones reject it.
};

/// The newest one whose machine code runs on this GPU. None for a generation that is not known.
[[nodiscard]] std::optional<nvcc_target> nvcc_target_for(unsigned gpu);

}  // namespace xferkit::doctor
