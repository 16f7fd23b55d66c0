#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "doctor/architecture.hpp"
#include "doctor/elf_file.hpp"

namespace xferkit::doctor {

inline constexpr std::string_view fat_binary_magic = "\x50\xed\x55\xba";

/// nvcc's container for one module, compiled for several GPUs.
struct fat_binary {
  std::vector<image> images;
  /// Its machine code was looked into, and has neither functions nor variables.
  bool seen_empty = false;
  /// Its machine code is too small to hold a function. This is known even when it is compressed.
  bool tiny = false;
};

/// Takes a fat binary off the front of `bytes`. Only headers are needed, and they are never
/// compressed. If it is damaged, gives nothing, and takes the part that was examined.
[[nodiscard]] std::optional<fat_binary> take_fat_binary(std::string_view& bytes);

/// Machine code outside a fat binary, as `nvcc -cubin` writes it.
[[nodiscard]] image read_cubin(const elf_file& cubin);

}  // namespace xferkit::doctor
