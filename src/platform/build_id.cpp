#include "platform/build_id.hpp"

#include <link.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "platform/host_limits.hpp"
#include "util/arithmetic.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

std::string_view gnu_build_id(const dl_phdr_info& object) {
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    const auto& segment = object.dlpi_phdr[i];
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const auto* notes = reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr);
    const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      ElfW(Nhdr) note{};
      std::memcpy(&note, notes + at, sizeof note);
      const std::string_view owner(notes + at + sizeof note, note.n_namesz);
      const std::size_t content = round_up(at + sizeof note + note.n_namesz, alignment);
      if (note.n_type == NT_GNU_BUILD_ID && owner.substr(0, 3) == "GNU") {
        return {notes + content, note.n_descsz};
      }
      at = round_up(content + note.n_descsz, alignment);
    }
  }
  return {};
}

std::string identity_of(const dl_phdr_info& object) {
  if (const std::string_view id = gnu_build_id(object); !id.empty()) return std::string(id);
  struct stat file {};
  ::stat(*object.dlpi_name == '\0' ? "/proc/self/exe" : object.dlpi_name, &file);
  return std::to_string(file.st_size) + "@" + std::to_string(file.st_mtim.tv_sec) + "." +
         std::to_string(file.st_mtim.tv_nsec);
}

bool object_holds(const dl_phdr_info& object, std::uintptr_t address) {
  return std::any_of(object.dlpi_phdr, object.dlpi_phdr + object.dlpi_phnum,
                     [&](const auto& segment) {
                       return segment.p_type == PT_LOAD &&
                              address - (object.dlpi_addr + segment.p_vaddr) < segment.p_memsz;
                     });
}

}  // namespace

std::string build_id(const void* address) {
  struct search {
    std::uintptr_t address;
    std::string identities;
  } found{address_of(address), {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& state = *static_cast<search*>(data);
        const bool is_program = state.identities.empty();
        if (is_program || object_holds(*object, state.address))
          state.identities += identity_of(*object);
        return 0;
      },
      &found);
  return hex_text(XXH3_64bits(found.identities.data(), found.identities.size()));
}

std::string driver_release(int cuda_version) {
  if (cuda_version == 0) return "none";
  static const auto release = read_line("/sys/module/nvidia/version");
  return release.value_or("CUDA " + std::to_string(cuda_version / 1000) + "." +
                          std::to_string(cuda_version % 1000 / 10));
}

}  // namespace xferkit::detail
