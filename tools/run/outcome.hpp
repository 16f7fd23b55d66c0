#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launch/child_process.hpp"
#include "util/json_file.hpp"

namespace xferkit::run {

struct amount {
  std::size_t count = 0;
  std::size_t bytes = 0;
  double seconds = 0;
};

// Kinds are kept as the file spells them, so that those of a later release can still be shown.

struct copy_group {
  std::string direction;
  std::string route;
  amount total;
};

struct finding {
  std::string kind;
  std::string remedy;
  amount total;
  std::vector<std::string> stack;  ///< The innermost frame first.
};

/// What `xferkit run` saw of a program.
struct outcome {
  std::vector<std::string> program;
  launch::ending ending;
  double seconds = 0;
  std::size_t processes = 0;
  std::vector<copy_group> copies;
  bool analysed = false;
  std::vector<finding> findings;  ///< The costliest first.
  std::vector<std::string> notes;
};

[[nodiscard]] std::string to_json_text(const outcome& seen);
[[nodiscard]] bool is_outcome(const detail::json_value& file);
/// Throws `errc::bad_file`.
[[nodiscard]] outcome read_outcome(const detail::json_value& file);

}  // namespace xferkit::run
