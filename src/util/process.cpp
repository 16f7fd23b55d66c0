#include "util/process.hpp"

#include <xferkit/error.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

std::atomic<unsigned> fork_generation{0};

bool parse_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word == "0" || word == "off" || word == "false" || word == "no") return false;
  throw error(errc::invalid_argument, quote(text) + " is neither 0 nor 1");
}

}  // namespace

std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::size_t> environment_size(const char* name) {
  return parse_variable(name, parse_size);
}

std::optional<std::size_t> environment_count(const char* name) {
  return parse_variable(name, parse_count);
}

std::optional<bool> environment_switch(const char* name) {
  return parse_variable(name, parse_switch);
}

void warn_once(const std::string& subject, const std::string& message) {
  // Never destroyed: global contexts may still be at work while the process exits.
  static auto* const mutex = new std::mutex;
  static auto* const warned = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  if (warned->insert(subject).second)
    std::fprintf(stderr, "xferkit: warning: %s\n", message.c_str());
}

process_mark::process_mark() : generation_(fork_generation) {
  [[maybe_unused]] static const int watching =
      ::pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
}

bool process_mark::forked() const noexcept {
  return generation_ != fork_generation.load(std::memory_order_relaxed);
}

}  // namespace xferkit::detail
