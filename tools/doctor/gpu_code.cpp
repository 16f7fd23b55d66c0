#include "doctor/gpu_code.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "doctor/bytes.hpp"
#include "doctor/elf_file.hpp"
#include "doctor/fat_binary.hpp"

namespace xferkit::doctor {
namespace {

/// What a program hands to the CUDA runtime to register a module.
struct module_wrapper {
  std::uint32_t magic;
  std::uint32_t version;  ///< 2 for the output of a device link.
  std::uint64_t fat_binary_address;
  std::uint64_t inputs_address;
};

/// The addresses of the fat binaries that came out of a device link.
std::set<std::uint64_t> linked_addresses(const elf_file& file) {
  const elf_file::section wrappers = file.find(".nvFatBinSegment");
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (std::size_t at = 0; wrappers.bytes.size() - at >= sizeof(module_wrapper);
       at += sizeof(module_wrapper)) {
    const auto wrapper = load<module_wrapper>(wrappers.bytes, at, "a module's wrapper");
    if (wrapper.version != 2) continue;
    pointers[wrappers.address + at + offsetof(module_wrapper, fat_binary_address)] =
        wrapper.fat_binary_address;
  }
  // In position-independent files the pointers are filled in at load time.
  const std::string_view relocations = pointers.empty() ? "" : file.find(".rela.dyn").bytes;
  for (std::size_t at = 0; relocations.size() - at >= sizeof(Elf64_Rela);
       at += sizeof(Elf64_Rela)) {
    const auto relocation = load<Elf64_Rela>(relocations, at, "a relocation");
    if (const auto pointer = pointers.find(relocation.r_offset); pointer != pointers.end())
      pointer->second = static_cast<std::uint64_t>(relocation.r_addend);
  }
  std::set<std::uint64_t> addresses;
  for (const auto& [place, address] : pointers) addresses.insert(address);
  return addresses;
}

void add_module(gpu_code& code, fat_binary found, module_role role) {
  // nvcc adds an empty linked module to each program, for whatever GPU the link command names.
  const bool empty = found.seen_empty || (role == module_role::linked && found.tiny);
  if (!empty && !found.images.empty())
    code.modules.push_back({role, std::move(found.images), found.tiny});
}

/// A section holds fat binaries end to end, with zeros for alignment.
void add_section(gpu_code& code, const elf_file::section& section, module_role role,
                 const std::set<std::uint64_t>& linked = {}) {
  std::string_view rest = section.bytes;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of('\0'), rest.size()));
    if (rest.empty()) return;
    const std::uint64_t address = section.address + (section.bytes.size() - rest.size());
    auto found = take_fat_binary(rest);
    if (!found) refuse_file("its GPU code is truncated or damaged");
    add_module(code, std::move(*found), linked.count(address) > 0 ? module_role::linked : role);
  }
}

void add_registered_modules(gpu_code& code, const elf_file& file) {
  add_section(code, file.find(".nv_fatbin"), module_role::whole, linked_addresses(file));
  add_section(code, file.find("__nv_relfatbin"), module_role::relocatable);
}

/// Finds fat binaries that a file keeps as data and loads by itself, as cuFFT does.
void add_embedded_modules(gpu_code& code, std::string_view bytes) {
  for (auto at = bytes.find(fat_binary_magic); at != std::string_view::npos;
       at = bytes.find(fat_binary_magic)) {
    bytes.remove_prefix(at);
    if (auto found = take_fat_binary(bytes); found && !found->tiny)
      add_module(code, std::move(*found), module_role::whole);
  }
}

/// A library that is built for GPU after GPU also has modules that only one of them ever loads.
bool serves_many_generations(const gpu_code& code) {
  constexpr std::size_t least_modules = 8;
  const auto spans_generations = [](const code_module& each) {
    return each.generations() >= many_generations;
  };
  return code.modules.size() >= least_modules &&
         std::any_of(code.modules.begin(), code.modules.end(), spans_generations);
}

gpu_code read_elf_code(std::string_view bytes) {
  const elf_file file(bytes);
  gpu_code code;
  if (file.header().e_machine == EM_CUDA) {
    code.modules.push_back({module_role::whole, {read_cubin(file)}});
    return code;
  }
  add_registered_modules(code, file);
  code.picks_modules = file.is_shared_library() && serves_many_generations(code);
  const auto is_tiny = [](const code_module& module) { return module.tiny; };
  if (!std::all_of(code.modules.begin(), code.modules.end(), is_tiny)) return code;

  gpu_code embedded;
  add_embedded_modules(embedded, bytes);
  embedded.picks_modules = embedded.modules.size() > 1;
  return embedded.modules.empty() ? code : embedded;
}

}  // namespace

gpu_code read_gpu_code(std::string_view bytes) {
  if (elf_file::recognises(bytes)) return read_elf_code(bytes);
  gpu_code code;
  if (starts_with(bytes, archive_magic)) {
    for (const std::string_view member : archive_members(bytes)) {
      if (elf_file::recognises(member)) add_registered_modules(code, elf_file(member));
    }
    code.picks_modules = serves_many_generations(code);
  } else if (starts_with(bytes, fat_binary_magic)) {
    add_section(code, {"", 0, bytes}, module_role::whole);
  } else if (starts_with(bytes, "#!")) {
    refuse_file("it is a script; name the program or the library that holds the kernels");
  } else {
    refuse_file("it is not an ELF program, library or object, nor a fat binary");
  }
  return code;
}

std::size_t code_module::generations() const {
  std::set<unsigned> majors;
  for (const image& each : images) {
    if (each.kind == image_kind::machine_code) majors.insert(each.number / 10);
  }
  return majors.size();
}

std::vector<std::string> gpu_code::image_names() const {
  std::set<std::tuple<image_kind, unsigned, reach>> distinct;
  for (const code_module& module : modules) {
    for (const image& each : module.images) distinct.emplace(each.kind, each.number, each.reach);
  }
  std::vector<std::string> names;
  names.reserve(distinct.size());
  for (const auto& [kind, number, scope] : distinct)
    names.push_back(image{kind, number, scope}.name());
  return names;
}

}  // namespace xferkit::doctor
