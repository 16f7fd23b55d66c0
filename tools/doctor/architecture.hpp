#pragma once

#include <string>
#include <string_view>

namespace xferkit::doctor {

/// Which GPUs an image is built for, beside the one that it names.
enum class reach {
  portable,  ///< `sm_90`
  family,    ///< `sm_100f`
  exact,     ///< `sm_90a`
};

enum class image_kind {
  machine_code,
  ptx,
  link_time_ir,  ///< Only a link makes machine code of it; the driver does not load it.
};

/// One compilation of a module. GPUs go by number: 90 is compute capability 9.0.
struct image {
  image_kind kind = image_kind::machine_code;
  unsigned number = 0;
  doctor::reach reach = reach::portable;
  unsigned cuda_version = 0;  ///< For PTX: no older driver can compile it. 13000 is 13.0.

  /// As nvcc spells it: `sm_90a`, `compute_80`, `lto_80`.
  [[nodiscard]] std::string name() const;
  /// Whether it runs on this GPU, or can be compiled for it.
  [[nodiscard]] bool suits(unsigned gpu) const;
};

/// The CUDA release that brought this version of PTX, or 0 for one before CUDA 11.
[[nodiscard]] unsigned release_of_ptx(unsigned major, unsigned minor);

/// Reads `sm_90`, `sm_90a`, `90` or `9.0` as a GPU. Throws `errc::invalid_argument`.
[[nodiscard]] unsigned parse_gpu(std::string_view text);

}  // namespace xferkit::doctor
