#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit::run {

struct named_stack {
  /// Those outside the CUDA runtime, the innermost first: `function at FILE:LINE
  /// (BINARY+0xADDRESS)`, less what is not known.
  std::vector<std::string> frames;
  /// The frame that the user would edit: a script's, or else the first with a line. May be empty.
  std::string place;
};

/// Names the frames of call stacks, which are as the preloaded library writes them, by `addr2line`.
class frame_names {
 public:
  /// Runs that tool once for each binary.
  explicit frame_names(const std::vector<std::string_view>& stacks);

  /// Takes one of those stacks.
  [[nodiscard]] named_stack describe(std::string_view stack) const;
  [[nodiscard]] bool lacks_tool() const { return lacks_tool_; }

 private:
  struct source_place {
    std::string function;
    std::string line;  ///< With its file.
  };
  /// By hexadecimal address. One has several places where functions were inlined.
  using place_table = std::map<std::string, std::vector<source_place>>;

  void look_up(const std::string& binary, place_table& places);

  std::map<std::string, place_table> binaries_;
  bool lacks_tool_ = false;
};

}  // namespace xferkit::run
