#pragma once

#include <xferkit/error.hpp>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/text.hpp"

namespace xferkit::cli {

// Readers for the values of options. Each throws `errc::invalid_argument`, quoting the text.

/// Sizes of at least one byte, separated by commas.
[[nodiscard]] std::vector<std::size_t> parse_sizes(std::string_view text);

[[nodiscard]] std::size_t parse_positive_count(std::string_view text);

/// A finite number above 0.
[[nodiscard]] double parse_positive_number(std::string_view text);

/// CUDA's number for a GPU, which need not exist.
[[nodiscard]] int parse_gpu_number(std::string_view text);

/// A GPU's number, or nothing for "host".
[[nodiscard]] std::optional<int> parse_gpu_or_host(std::string_view text);

/// The one of `choices` whose `to_string` is the text.
template <class Enum>
[[nodiscard]] Enum parse_choice(std::string_view text, std::initializer_list<Enum> choices) {
  std::vector<std::string> names;
  for (const Enum choice : choices) {
    if (to_string(choice) == text) return choice;
    names.emplace_back(to_string(choice));
  }
  throw error(errc::invalid_argument,
              detail::quote(text) + " is not one of " + detail::join(names, ", "));
}

}  // namespace xferkit::cli
