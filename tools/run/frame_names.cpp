#include "run/frame_names.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "doctor/bytes.hpp"
#include "doctor/elf_file.hpp"
#include "util/file_descriptor.hpp"
#include "util/text.hpp"

namespace xferkit::run {
namespace {

/// Empties the brackets of a C++ name, whose arguments can fill several lines.
std::string without_arguments(const std::string& name) {
  std::string shorter;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '>' || letter == ')') --depth;
    if (depth <= 0) shorter += letter;
    if (letter == '<' || letter == '(') ++depth;
  }
  return depth == 0 ? shorter : name;  // An operator's brackets need not match.
}

std::string demangled(const std::string& name) {
  if (name.rfind("_Z", 0) != 0) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? without_arguments(text.get()) : name;
}

}  // namespace

frame_names::function_table frame_names::read_functions(const std::string& path) try {
  const std::size_t size = std::filesystem::file_size(path);
  const detail::file_descriptor file(path, O_RDONLY);
  void* const mapped = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapped == MAP_FAILED) return {};
  const std::shared_ptr<void> mapping(mapped, [size](void* data) { ::munmap(data, size); });
  const std::string_view bytes(static_cast<const char*>(mapped), size);

  constexpr const char* what = "a symbol table";
  const Elf64_Ehdr header = doctor::elf_file(bytes).header();
  const auto section = [&](std::size_t index) {
    return doctor::load<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr), what);
  };
  function_table functions;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    const Elf64_Shdr strings = section(table.sh_link);
    const std::string_view names = doctor::slice(bytes, strings.sh_offset, strings.sh_size, what);
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = doctor::load<Elf64_Sym>(bytes, table.sh_offset + at, what);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      const std::string_view rest = names.substr(symbol.st_name);
      functions[symbol.st_value] = {symbol.st_size, std::string(rest.substr(0, rest.find('\0')))};
    }
  }
  return functions;
} catch (const std::exception&) {
  return {};  // The addresses alone still tell sites apart.
}

std::string frame_names::name_at(const std::string& path, std::uint64_t address) {
  if (files_.count(path) == 0) files_[path] = read_functions(path);
  const function_table& functions = files_[path];
  auto found = functions.upper_bound(address);
  if (found == functions.begin()) return {};
  --found;
  return address - found->first < found->second.size ? demangled(found->second.name) : "";
}

std::vector<std::string> frame_names::describe(std::string_view stack) {
  std::vector<std::string> frames;
  for (const std::string_view line : detail::split(stack, '\n')) {
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos) continue;
    std::uint64_t address = 0;
    std::from_chars(line.data(), line.data() + space, address, 16);
    const std::string path(line.substr(space + 1));
    const std::string file = std::filesystem::path(path).filename();
    const std::string name = name_at(path, address);
    if (name.rfind("cudaMemcpy", 0) == 0 || file.rfind("libcudart", 0) == 0) {
      frames.clear();
      continue;
    }
    const std::string place = fmt::format("{}+{:#x}", file, address);
    frames.push_back(name.empty() ? place : fmt::format("{} ({})", name, place));
  }
  return frames;
}

}  // namespace xferkit::run
