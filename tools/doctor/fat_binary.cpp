#include "doctor/fat_binary.hpp"

#include <algorithm>

#include "doctor/bytes.hpp"

namespace xferkit::doctor {
namespace {

// NVIDIA does not document these layouts. The tests check them against what nvcc writes.

struct container_header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t content_size;
};

struct entry_header {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint16_t code_minor;
  std::uint16_t code_major;
  std::uint32_t architecture;
  std::uint32_t name_offset;
  std::uint32_t name_size;
  std::uint64_t flags;
  std::uint64_t unused;
  std::uint64_t expanded_size;  ///< 0 unless it is compressed.
};

static_assert(sizeof(container_header) == 16 && sizeof(entry_header) == 64);

constexpr std::uint64_t exact_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;
constexpr std::uint64_t smallest_cubin_with_code = 2048;

std::optional<image> image_of(const entry_header& entry) {
  image found;
  found.number = entry.architecture;
  if ((entry.flags & family_flag) != 0) found.reach = reach::family;
  if ((entry.flags & exact_flag) != 0) found.reach = reach::exact;
  switch (entry.kind) {
    case 1:
      found.kind = image_kind::ptx;
      found.cuda_version = release_of_ptx(entry.code_major, entry.code_minor);
      return found;
    case 2: return found;
    case 8: found.kind = image_kind::link_time_ir; return found;
    default: return std::nullopt;
  }
}

bool visibly_empty(std::string_view payload) {
  if (!elf_file::recognises(payload)) return false;
  try {
    const elf_file cubin(payload);
    const auto& sections = cubin.sections();
    return !sections.empty() &&
           std::none_of(sections.begin(), sections.end(), [](const auto& each) {
             return starts_with(each.name, ".text.") || starts_with(each.name, ".nv.global") ||
                    starts_with(each.name, ".nv.constant");
           });
  } catch (const error&) {
    return false;
  }
}

/// Takes a record with its header and payload off the front, if they are all there.
std::optional<std::string_view> take_payload(std::string_view& bytes, std::size_t least_header,
                                             std::uint64_t header, std::uint64_t payload) {
  if (header < least_header || header > bytes.size() || payload > bytes.size() - header)
    return std::nullopt;
  const std::string_view taken = bytes.substr(header, payload);
  bytes.remove_prefix(header + payload);
  return taken;
}

std::optional<fat_binary> read_entries(std::string_view content) {
  fat_binary found;
  bool any_machine_code = false;
  bool all_empty = true;
  bool all_tiny = true;
  while (!content.empty()) {
    if (content.size() < sizeof(entry_header)) return std::nullopt;
    const auto entry = load<entry_header>(content, 0, "a fat binary's entry");
    const auto payload = take_payload(content, sizeof entry, entry.header_size, entry.payload_size);
    if (!payload) return std::nullopt;
    const auto next = image_of(entry);
    if (!next) continue;
    found.images.push_back(*next);
    if (next->kind != image_kind::machine_code) continue;
    any_machine_code = true;
    all_empty = all_empty && visibly_empty(*payload);
    all_tiny &= std::max(entry.payload_size, entry.expanded_size) < smallest_cubin_with_code;
  }
  found.seen_empty = any_machine_code && all_empty;
  found.tiny = any_machine_code && all_tiny;
  return found;
}

}  // namespace

std::optional<fat_binary> take_fat_binary(std::string_view& bytes) {
  if (starts_with(bytes, fat_binary_magic) && bytes.size() >= sizeof(container_header)) {
    const auto header = load<container_header>(bytes, 0, "a fat binary");
    if (header.version == 1) {
      if (const auto content =
              take_payload(bytes, sizeof header, header.header_size, header.content_size))
        return read_entries(*content);
    }
  }
  bytes.remove_prefix(std::min(bytes.size(), fat_binary_magic.size()));
  return std::nullopt;
}

image read_cubin(const elf_file& cubin) {
  const Elf64_Ehdr& header = cubin.header();
  const bool new_layout = header.e_ident[EI_ABIVERSION] >= 8;
  // The new layout has a list of attributes, whose first says "this GPU only".
  const bool exact = new_layout ? starts_with(cubin.find(".nv.compat").bytes, "\x02\x09\x01") ||
                                      (header.e_flags & 0x8) != 0
                                : (header.e_flags & 0x800) != 0;
  return {image_kind::machine_code, (header.e_flags >> (new_layout ? 8 : 0)) & 0xff,
          exact ? reach::exact : reach::portable};
}

}  // namespace xferkit::doctor
