#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferkit::detail {

inline constexpr std::size_t json_most_bytes = std::size_t{64} << 20;
inline constexpr std::size_t json_most_values = 4'000'000;
inline constexpr std::size_t json_most_depth = 64;

/// A value in a JSON file, which it keeps alive. It knows its place, so whatever it refuses throws
/// `errc::bad_file` with the file, the place and the cause. A key set to null counts as absent.
class json_value {
 public:
  /// Reads a file, or a pipe, within the limits above. It may start with a UTF-8 byte order mark.
  [[nodiscard]] static json_value read(const std::string& path);
  /// The same for a file's text. Errors call it `name`.
  [[nodiscard]] static json_value parse(std::string_view text, const std::string& name);

  [[nodiscard]] std::optional<json_value> find(std::string_view key) const;
  [[nodiscard]] json_value at(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string, json_value>> members() const;
  [[nodiscard]] std::vector<json_value> elements() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  /// A number that is not negative.
  [[nodiscard]] double amount() const;
  /// A whole number that is not negative, however it is spelled: `1000`, `1000.0`, `1e3`.
  [[nodiscard]] std::size_t count() const;
  /// A string's text, or any other value as JSON.
  [[nodiscard]] std::string as_text() const;

  /// Throws "cannot read FILE: PLACE `cause`".
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  struct document;

  json_value(std::shared_ptr<const document> source, const nlohmann::json& value, std::string place)
      : source_(std::move(source)), value_(&value), place_(std::move(place)) {}

  void expect(bool holds, std::string_view wanted) const;
  [[nodiscard]] json_value member(std::string_view key, const nlohmann::json& value) const;

  std::shared_ptr<const document> source_;
  const nlohmann::json* value_;
  std::string place_;
};

}  // namespace xferkit::detail
