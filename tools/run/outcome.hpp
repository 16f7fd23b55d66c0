#pragma once

#include <cstddef>
#include <optional>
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
  std::string place;               ///< The frame that the user would edit; empty if none is known.
  std::optional<double> transfer_seconds;  ///< The time on the stream, where it was measured.

  [[nodiscard]] double cost_seconds() const { return transfer_seconds.value_or(total.seconds); }
};

/// Calls other than copies.
struct call_group {
  std::string kind;
  amount total;
};

/// What the copies that were sped up took, with what `--pin` spent on them, and what they would
/// have taken at the driver's best measured rate.
struct saving {
  double seconds = 0;
  double driver_seconds = 0;
};

/// What `xferkit run` saw of a program.
struct outcome {
  std::vector<std::string> program;
  launch::ending ending;
  double seconds = 0;
  std::size_t processes = 0;
  std::vector<copy_group> copies;
  std::optional<saving> saved;
  std::optional<double> pin_would_save_seconds;
  std::vector<call_group> other_calls;
  bool analysed = false;
  std::vector<finding> findings;  ///< The costliest first.
  std::vector<std::string> notes;
};

[[nodiscard]] std::string to_json_text(const outcome& seen);
[[nodiscard]] bool is_outcome(const detail::json_value& file);
/// Throws `errc::bad_file`.
[[nodiscard]] outcome read_outcome(const detail::json_value& file);

}  // namespace xferkit::run
