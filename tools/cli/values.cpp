#include "cli/values.hpp"

#include <charconv>

#include "util/units.hpp"

namespace xferkit::cli {
namespace {

int ordinal_or_refuse(std::string_view text, const char* complaint) {
  int ordinal = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, ordinal).ptr == end && ordinal >= 0) return ordinal;
  throw error(errc::invalid_argument, detail::quote(text) + complaint);
}

}  // namespace

std::vector<std::size_t> parse_sizes(std::string_view text) {
  std::vector<std::size_t> sizes;
  for (const std::string_view part : detail::split(text, ',')) {
    if (sizes.emplace_back(detail::parse_size(part)) == 0) {
      throw error(errc::invalid_argument, detail::quote(part) + " is less than one byte");
    }
  }
  return sizes;
}

std::size_t parse_positive_count(std::string_view text) {
  if (const std::size_t count = detail::parse_count(text); count > 0) return count;
  throw error(errc::invalid_argument, detail::quote(text) + " is less than 1");
}

double parse_positive_number(std::string_view text) {
  if (const double value = detail::read_number(text).value_or(0); value > 0) return value;
  throw error(errc::invalid_argument, detail::quote(text) + " is not a number above 0");
}

int parse_gpu_number(std::string_view text) {
  return ordinal_or_refuse(text, " is not a GPU's number");
}

std::optional<int> parse_gpu_or_host(std::string_view text) {
  if (text == "host") return std::nullopt;
  return ordinal_or_refuse(text, " is neither a GPU's number nor 'host'");
}

}  // namespace xferkit::cli
