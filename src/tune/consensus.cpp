#include "tune/consensus.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <cstring>

#include "util/text.hpp"

namespace xferkit::detail {
namespace {

constexpr char going_on = '+';
constexpr char giving_up = '!';

}  // namespace

std::vector<std::string> consensus::gather(const std::string& text) {
  if (alone()) return {text};
  over_ = true;
  std::vector<std::string> messages = exchange_(going_on + text);
  for (std::string& message : messages) {
    const bool failed = message.front() == giving_up;
    message.erase(0, 1);
    if (failed) throw error(errc::peer_failure, "another process failed: " + message);
  }
  over_ = false;
  return messages;
}

void consensus::wait_for_all() {
  if (!alone()) gather({});
}

double consensus::largest(double value) {
  if (alone()) return value;
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  for (const std::string& message : gather(bytes)) {
    double other = 0;
    std::memcpy(&other, message.data(), std::min(sizeof other, message.size()));
    value = std::max(value, other);
  }
  return value;
}

std::string consensus::leaders(const std::string& text) {
  return gather(text).front();
}

std::string consensus::first_said(const std::string& text) {
  for (const std::string& message : gather(text)) {
    if (!message.empty()) return message;
  }
  return {};
}

job_findings consensus::join(const job_findings& own) {
  job_findings all{any(own.must_run_whole), any(own.had_wrong_plan), {}};
  std::string text;
  for (const plan& each : own.wrong_plans) text += each.text() + '\n';
  for (const std::string& message : gather(text)) {
    for (const std::string_view line : split(message, '\n')) {
      if (!line.empty()) all.add({false, true, {plan::parse(line)}});
    }
  }
  return all;
}

void consensus::abandon(const std::string& cause) noexcept {
  if (alone() || over_) return;
  over_ = true;
  try {
    exchange_(giving_up + cause);
  } catch (...) {
    // The failure that led here is the one to report.
  }
}

}  // namespace xferkit::detail
