#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit::run {

/// Names the frames of call stacks from their files' symbol tables.
class frame_names {
 public:
  /// Takes a stack as the preloaded library writes it, and gives `function (file+0xADDRESS)` for
  /// each frame outside the CUDA runtime. A function without a symbol has only the second part.
  [[nodiscard]] std::vector<std::string> describe(std::string_view stack);

 private:
  struct function {
    std::uint64_t size;
    std::string name;
  };
  using function_table = std::map<std::uint64_t, function>;

  [[nodiscard]] static function_table read_functions(const std::string& path);
  [[nodiscard]] std::string name_at(const std::string& path, std::uint64_t address);

  std::map<std::string, function_table> files_;
};

}  // namespace xferkit::run
