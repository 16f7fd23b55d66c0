#include "doctor/elf_file.hpp"

#include <ar.h>

#include <algorithm>
#include <charconv>

#include "doctor/bytes.hpp"

namespace xferkit::doctor {

bool elf_file::recognises(std::string_view bytes) {
  return starts_with(bytes, ELFMAG);
}

elf_file::elf_file(std::string_view bytes) : header_(load<Elf64_Ehdr>(bytes, 0, "the ELF header")) {
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB)
    refuse_file("it is not a 64-bit little-endian ELF file");
  if (header_.e_shoff == 0) return;
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) refuse_file("its section table is damaged");

  // Numbers that do not fit the ELF header are kept in the first section's.
  constexpr const char* what = "the section table";
  const auto first = load<Elf64_Shdr>(bytes, header_.e_shoff, what);
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  const std::uint64_t names_index =
      header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  const std::string_view table = slice(
      bytes, header_.e_shoff, std::min<std::uint64_t>(count, bytes.size()) * sizeof first, what);
  const auto names_entry = load<Elf64_Shdr>(table, names_index * sizeof first, what);
  const std::string_view names =
      slice(bytes, names_entry.sh_offset, names_entry.sh_size, "the list of section names");

  constexpr std::size_t longest_name = 32;
  for (std::uint64_t index = 1; index < count; ++index) {
    const auto entry = load<Elf64_Shdr>(table, index * sizeof first, what);
    section next;
    if (entry.sh_name < names.size()) next.name = names.substr(entry.sh_name, longest_name);
    next.name = next.name.substr(0, next.name.find('\0'));
    next.address = entry.sh_addr;
    // Other types may have a size but no bytes in the file.
    const bool stored =
        entry.sh_type == SHT_PROGBITS || entry.sh_type == SHT_RELA || next.name == ".nv.compat";
    if (stored) next.bytes = slice(bytes, entry.sh_offset, entry.sh_size, "a section");
    sections_.push_back(next);
  }
}

elf_file::section elf_file::find(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(),
                                  [name](const section& each) { return each.name == name; });
  return found != sections_.end() ? *found : section{};
}

bool elf_file::is_shared_library() const {
  return header_.e_type == ET_DYN && find(".interp").name.empty();
}

std::vector<std::string_view> archive_members(std::string_view archive) {
  std::vector<std::string_view> members;
  for (std::size_t offset = archive_magic.size(); offset < archive.size();) {
    const auto header = load<ar_hdr>(archive, offset, "an archive member");
    std::uint64_t size = 0;
    const auto parsed = std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size);
    if (parsed.ec != std::errc{}) refuse_file("an archive member's header is damaged");
    members.push_back(slice(archive, offset + sizeof header, size, "an archive member"));
    offset += sizeof header + size + size % 2;
  }
  return members;
}

}  // namespace xferkit::doctor
