#pragma once

#include <xferkit/error.hpp>

#include <catch2/catch_test_macros.hpp>

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace xferkit::test {

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Requires that `action` throws an `error` with this code, whose message has all these parts.
template <class Action>
error require_error(errc code, std::initializer_list<std::string_view> parts, Action&& action) {
  try {
    action();
  } catch (const error& failure) {
    const std::string message = failure.what();
    CAPTURE(message);
    REQUIRE(failure.code() == code);
    for (const std::string_view part : parts) {
      CAPTURE(std::string(part));
      CHECK(contains(message, part));
    }
    return failure;
  }
  throw std::logic_error("an xferkit::error was expected, but nothing was thrown");
}

}  // namespace xferkit::test
