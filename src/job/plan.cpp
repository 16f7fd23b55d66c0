#include <xferkit/error.hpp>
#include <xferkit/plan.hpp>

#include <algorithm>
#include <ostream>

#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit {
namespace {

using detail::quote;

bool is_word(std::string_view text, std::string_view punctuation) {
  const auto allowed = [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || punctuation.find(letter) != std::string_view::npos;
  };
  return !text.empty() && text == detail::trim(text) &&
         std::all_of(text.begin(), text.end(), allowed);
}

void require_name(std::string_view text, const std::string& what) {
  if (is_word(text, "_-")) return;
  throw error(errc::invalid_argument,
              quote(text) + " is not " + what + ": use letters, digits, '_' and '-'");
}

template <class Parser>
std::optional<std::size_t> parse_setting(const plan& source, std::string_view key, Parser parser) {
  const auto value = source.setting(key);
  if (!value) return std::nullopt;
  try {
    return parser(*value);
  } catch (const error& failure) {
    throw error(failure.code(), "setting " + quote(key) + ": " + failure.cause());
  }
}

plan with_settings(plan parsed, std::string_view settings) {
  for (const std::string_view entry : detail::split(settings, ',')) {
    const auto sides = detail::split(entry, '=');
    if (sides.size() != 2) throw error(errc::invalid_argument, quote(entry) + " is not key=value");
    if (parsed.setting(sides[0])) {
      throw error(errc::invalid_argument, quote(sides[0]) + " is set twice");
    }
    parsed = parsed.with(sides[0], sides[1]);
  }
  return parsed;
}

}  // namespace

plan::plan(std::string_view text) {
  constexpr std::size_t longest = 4096;
  try {
    if (text.size() > longest) throw error(errc::invalid_argument, "it is over 4096 characters");
    const std::size_t colon = text.find(':');
    policy_ = detail::trim(text.substr(0, colon));
    require_name(policy_, "a policy's name");
    if (colon != std::string_view::npos) *this = with_settings(*this, text.substr(colon + 1));
  } catch (const error& failure) {
    throw error(errc::invalid_argument, "bad plan text " + quote(text) + ": " + failure.cause() +
                                            " (a plan reads like 'pipelined:chunk=4MiB,depth=6')");
  }
}

std::string plan::text() const {
  std::string written = policy_;
  char separator = ':';
  for (const auto& [key, value] : settings_) {
    written.append(1, separator).append(key).append("=").append(value);
    separator = ',';
  }
  return written;
}

std::optional<std::string> plan::setting(std::string_view key) const {
  for (const auto& entry : settings_) {
    if (entry.first == key) return entry.second;
  }
  return std::nullopt;
}

std::optional<std::size_t> plan::number(std::string_view key) const {
  return parse_setting(*this, key, detail::parse_count);
}

std::optional<std::size_t> plan::bytes(std::string_view key) const {
  return parse_setting(*this, key, detail::parse_size);
}

void plan::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& entry : settings_) {
    if (std::find(keys.begin(), keys.end(), entry.first) != keys.end()) continue;
    const std::string known = detail::join({keys.begin(), keys.end()}, ", ");
    throw error(errc::invalid_argument, "policy " + quote(policy_) + " has no setting " +
                                            quote(entry.first) + "; it has " +
                                            (known.empty() ? "none" : known));
  }
}

plan plan::with(std::string_view key, std::string_view value) const {
  require_name(key, "a setting's name");
  if (!is_word(value, "_-.+/ ")) {
    throw error(errc::invalid_argument, quote(value) + " is not a value for " + quote(key) +
                                            ": use letters, digits, '_', '-', '.', '+' and '/'");
  }
  plan changed = without(key);
  auto& settings = changed.settings_;
  const auto later = std::find_if(settings.begin(), settings.end(),
                                  [&](const auto& entry) { return entry.first > key; });
  settings.emplace(later, key, value);
  return changed;
}

plan plan::with_number(std::string_view key, std::size_t value) const {
  return with(key, std::to_string(value));
}

plan plan::with_bytes(std::string_view key, std::size_t value) const {
  return with(key, detail::exact_size(value));
}

plan plan::without(std::string_view key) const {
  plan changed = *this;
  auto& settings = changed.settings_;
  settings.erase(std::remove_if(settings.begin(), settings.end(),
                                [&](const auto& entry) { return entry.first == key; }),
                 settings.end());
  return changed;
}

std::ostream& operator<<(std::ostream& stream, const plan& value) {
  return stream << value.text();
}

}  // namespace xferkit
