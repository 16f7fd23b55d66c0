#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/architecture.hpp"

namespace xferkit::doctor {

enum class module_role {
  whole,        ///< One source file's code, loaded as it is.
  relocatable,  ///< One source file's code, from `-rdc`, as input to a device link.
  linked,       ///< The output of that link.
};

struct code_module {
  module_role role = module_role::whole;
  std::vector<image> images;
  bool tiny = false;  ///< So small that it probably holds no function.

  /// How many major versions it has machine code for.
  [[nodiscard]] std::size_t generations() const;
};

/// A module for this many generations is not one GPU's variant of other code.
inline constexpr std::size_t many_generations = 3;

/// The GPU code in a file.
struct gpu_code {
  std::vector<code_module> modules;  ///< Without those that hold no code.
  /// The file picks among its modules at run time, as NVIDIA's libraries do: not all need to run.
  bool picks_modules = false;

  /// Each image's name once: machine code first, old GPUs first.
  [[nodiscard]] std::vector<std::string> image_names() const;
};

/// Reads a program, shared library, object, archive, fat binary or cubin. Any bytes are safe, and
/// take time and memory in proportion to their number. Throws `errc::bad_file`.
[[nodiscard]] gpu_code read_gpu_code(std::string_view bytes);

/// From best to worst, after `none`.
enum class code_fit { none, native, jit, incompatible };

[[nodiscard]] const char* to_string(code_fit fit);

struct target_gpu {
  unsigned number = 0;
  /// The newest CUDA that its driver supports. If unknown, the driver can compile any PTX.
  std::optional<unsigned> driver_cuda_version;
};

struct code_verdict {
  code_fit fit = code_fit::none;
  std::size_t native_modules = 0;
  std::size_t jit_modules = 0;
  std::size_t incompatible_modules = 0;
  bool driver_too_old = false;  ///< A newer one could compile what is now incompatible.
  bool needs_link = false;      ///< What is incompatible has LTO code for this GPU.
};

/// A file fits as badly as its worst module. If it picks among them, it fits as most of those that
/// all GPUs share do, or without any such as well as its best.
[[nodiscard]] code_verdict judge(const gpu_code& code, target_gpu gpu);

}  // namespace xferkit::doctor
