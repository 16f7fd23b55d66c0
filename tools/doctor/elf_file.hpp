#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace xferkit::doctor {

/// A view of a 64-bit little-endian ELF file. Whatever is damaged throws `errc::bad_file`.
class elf_file {
 public:
  struct section {
    std::string_view name;  ///< Only its start, if it is long.
    std::uint64_t address = 0;
    std::string_view bytes;
  };

  [[nodiscard]] static bool recognises(std::string_view bytes);
  explicit elf_file(std::string_view bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<section>& sections() const { return sections_; }
  /// The first section of this name, or an empty one.
  [[nodiscard]] section find(std::string_view name) const;

  /// False for a position-independent program, which has the same ELF type.
  [[nodiscard]] bool is_shared_library() const;

 private:
  Elf64_Ehdr header_{};
  std::vector<section> sections_;
};

/// The members of an `ar` archive, which starts with `archive_magic`.
[[nodiscard]] std::vector<std::string_view> archive_members(std::string_view archive);
inline constexpr std::string_view archive_magic = "!<arch>\n";

}  // namespace xferkit::doctor
