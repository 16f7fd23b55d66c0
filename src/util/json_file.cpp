#include "util/json_file.hpp"

#include <xferkit/error.hpp>

#include <fmt/format.h>
#include <sys/stat.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "util/file_descriptor.hpp"
#include "util/printable.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

using nlohmann::json;

[[noreturn]] void refuse_file(const std::string& name, const std::string& cause) {
  throw error(errc::bad_file, printable("cannot read " + quote(name) + ": " + cause));
}

void check_file_size(const std::string& name, std::size_t bytes) {
  if (bytes <= json_most_bytes) return;
  refuse_file(name, "it is larger than the limit of " + readable_size(json_most_bytes));
}

std::string read_limited(const std::string& path) {
  const file_descriptor file(path, O_RDONLY);
  struct stat facts {};
  check_errno(::fstat(file.get(), &facts));
  check_file_size(path, static_cast<std::size_t>(facts.st_size));

  std::string text;
  std::string block(64 * kib, '\0');
  while (true) {
    const ssize_t got = ::read(file.get(), block.data(), block.size());
    if (got < 0 && errno == EINTR) continue;
    if (check_errno(got) == 0) return text;
    text.append(block, 0, static_cast<std::size_t>(got));
    check_file_size(path, text.size());
  }
}

void check_encoding(std::string_view text, const std::string& name) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.rfind(byte_order_mark, 0) == 0) text.remove_prefix(byte_order_mark.size());
  if (trim(text).empty()) refuse_file(name, "it is empty");
  const std::string_view start = text.substr(0, 2);
  const bool one_zero = std::count(start.begin(), start.end(), '\0') == 1;
  if (start == "\xff\xfe" || start == "\xfe\xff" || one_zero) {
    refuse_file(name, "it looks like UTF-16; save it as UTF-8");
  }
  // The parser would take one for the end of the text, and ignore the rest.
  if (text.find('\0') != std::string_view::npos) {
    refuse_file(name, "it holds zero bytes, so it is damaged or not text");
  }
}

/// A first pass that keeps nothing, so that a file beyond the limits costs little.
void check_syntax_and_limits(std::string_view text, const std::string& name) {
  using event = json::parse_event_t;
  std::size_t values = 0;
  bool unfinished = false;
  std::vector<std::set<std::string>> keys(json_most_depth);  // Of the open object at each depth.
  const auto check = [&](std::size_t depth, event seen, const json& value) {
    if (seen == event::object_end || seen == event::array_end) {
      unfinished = depth > 0;
      return false;
    }
    if (seen == event::key) {
      const auto& key = value.get_ref<const std::string&>();
      if (keys[depth - 1].insert(key).second) return false;
      refuse_file(name, fmt::format("the key {} appears twice in one object", quote(key)));
    }
    if (++values > json_most_values) {
      refuse_file(name, fmt::format("it has more values than the limit of {}", json_most_values));
    }
    if (seen == event::value) return false;
    if (depth == json_most_depth) {
      refuse_file(name, fmt::format("it is nested deeper than the limit of {} levels", depth));
    }
    keys[depth].clear();
    unfinished = true;
    return true;  // The parser reports no values inside a list or object that is dropped now.
  };

  try {
    std::ignore = json::parse(text, check);
  } catch (const json::exception& failure) {
    const auto* syntax = dynamic_cast<const json::parse_error*>(&failure);
    if (syntax != nullptr && syntax->byte > text.size() && unfinished) {
      refuse_file(name, "it ends too early (truncated?)");
    }
    constexpr std::size_t longest = 300;
    const std::string_view message = failure.what();  // "[json.exception.KIND] CAUSE"
    refuse_file(name, fmt::format("it is not valid JSON: {}",
                                  message.substr(message.find(' ') + 1, longest)));
  }
}

}  // namespace

struct json_value::document {
  std::string name;
  json root;
};

json_value json_value::read(const std::string& path) {
  if (path.find('\0') != std::string::npos) refuse_file(path, "it is not a file name");
  try {
    return parse(read_limited(path), path);
  } catch (const std::system_error& failure) {
    refuse_file(path, failure.code().message());
  }
}

json_value json_value::parse(std::string_view text, const std::string& name) {
  check_file_size(name, text.size());
  check_encoding(text, name);
  check_syntax_and_limits(text, name);
  const auto source = std::make_shared<const document>(document{name, json::parse(text)});
  return {source, source->root, ""};
}

std::optional<json_value> json_value::find(std::string_view key) const {
  expect(value_->is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return member(key, *found);
}

json_value json_value::at(std::string_view key) const {
  std::optional<json_value> found = find(key);
  if (!found) refuse("has no " + quote(key));
  return std::move(*found);
}

std::vector<std::pair<std::string, json_value>> json_value::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, json_value>> all;
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    if (!value.is_null()) all.emplace_back(key, member(key, value));
  }
  return all;
}

std::vector<json_value> json_value::elements() const {
  expect(value_->is_array(), "a list");
  std::vector<json_value> all;
  all.reserve(value_->size());
  for (const json& element : *value_) {
    all.push_back({source_, element, fmt::format("{}[{}]", place_, all.size())});
  }
  return all;
}

std::string json_value::text() const {
  expect(value_->is_string(), "text");
  return value_->get<std::string>();
}

bool json_value::flag() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double json_value::amount() const {
  expect(value_->is_number() && value_->get<double>() >= 0, "a number of 0 or more");
  return value_->get<double>();
}

std::size_t json_value::count() const {
  if (value_->is_number_unsigned()) return value_->get<std::size_t>();
  const double number = value_->is_number() ? value_->get<double>() : -1;
  expect(number >= 0 && number < 0x1p64 && number == std::floor(number),
         "a whole number of 0 or more");
  return static_cast<std::size_t>(number);
}

std::string json_value::as_text() const {
  return value_->is_string() ? text() : value_->dump();
}

void json_value::refuse(const std::string& cause) const {
  refuse_file(source_->name, (place_.empty() ? "it" : place_) + " " + cause);
}

void json_value::expect(bool holds, std::string_view wanted) const {
  if (holds) return;
  std::string found = value_->is_array() ? "a list" : "an object";
  if (value_->is_primitive()) found = value_->is_string() ? "the text " + quote(text()) : as_text();
  refuse(fmt::format("should be {}, but is {}", wanted, found));
}

json_value json_value::member(std::string_view key, const json& value) const {
  return {source_, value, (place_.empty() ? "" : place_ + ".") + std::string(key)};
}

}  // namespace xferkit::detail
