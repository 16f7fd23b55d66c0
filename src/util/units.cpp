#include "util/units.hpp"

#include <xferkit/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

#include "util/text.hpp"

namespace xferkit::detail {
namespace {

constexpr std::array<std::string_view, 5> binary_units{"B", "KiB", "MiB", "GiB", "TiB"};

std::optional<std::size_t> unit_bytes(std::string_view typed) {
  const std::string unit = lower_case(typed);
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  const bool binary = rest.empty() || rest == "i" || rest == "ib";
  if (power == std::string_view::npos || (!binary && rest != "b")) return std::nullopt;
  std::size_t bytes = 1;
  for (std::size_t i = 0; i <= power; ++i) bytes *= binary ? 1024 : 1000;
  return bytes;
}

std::optional<std::size_t> read_whole(std::string_view text) {
  std::size_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, value);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::string three_digits(double value) {
  if (std::abs(value) >= 99.95) return fixed_point(value, 0);
  return fixed_point(value, std::abs(value) >= 9.995 ? 1 : 2);
}

}  // namespace

std::optional<double> read_number(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (stream.peek() == '+' || !(stream >> std::noskipws >> value) || !stream.eof())
    return std::nullopt;
  return value;
}

std::size_t parse_size(std::string_view text) {
  const auto refusal = [&](const std::string& why) {
    return error(errc::invalid_argument, quote(text) + " is not a size: " + why);
  };
  const std::string_view typed = trim(text);
  const std::string_view digits = typed.substr(0, typed.find_first_not_of("0123456789."));
  const auto unit = unit_bytes(trim(typed.substr(digits.size())));
  const auto whole = read_whole(digits);
  const auto value = whole ? static_cast<double>(*whole) : read_number(digits);
  if (!unit || !value) throw refusal("write a number and a unit, such as 4096, 256MiB or 1.5 GB");

  const double bytes = *value * static_cast<double>(*unit);
  if (bytes >= 0x1p63) throw refusal("it is too large");
  if (whole) return *whole * *unit;
  if (*unit == 1 && bytes != std::floor(bytes)) throw refusal("it is a fraction of a byte");
  return static_cast<std::size_t>(std::llround(bytes));
}

std::size_t parse_count(std::string_view text) {
  if (const auto value = read_whole(trim(text))) return *value;
  throw error(errc::invalid_argument, quote(text) + " is not a whole number");
}

std::string exact_size(std::size_t bytes) {
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < binary_units.size(); ++unit) bytes /= 1024;
  return fmt::format("{}{}", bytes, binary_units[unit]);
}

std::string readable_size(std::size_t bytes) {
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < binary_units.size(); ++unit) value /= 1024;
  const bool whole = value == std::floor(value);
  return fmt::format("{} {}", whole ? fixed_point(value, 0) : three_digits(value),
                     binary_units[unit]);
}

std::string readable_seconds(double seconds) {
  if (std::abs(seconds) >= 0.9995) return three_digits(seconds) + " s";
  if (std::abs(seconds) >= 0.9995e-3) return three_digits(seconds * 1e3) + " ms";
  return three_digits(seconds * 1e6) + " us";
}

std::string fixed_point(double value, int decimals) {
  return fmt::format("{:.{}f}", value, std::min(decimals, 17));
}

}  // namespace xferkit::detail
