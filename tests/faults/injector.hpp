#pragma once

#include <xferkit/host_device.hpp>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace xferkit::test {

/// In each attempt, fails the first call of a host device that it has not failed before. So it has
/// swept every call once an attempt passes without a fault, however timing moves the calls about.
/// It must outlive its devices.
class fault_injector {
 public:
  /// What tells calls of one name apart.
  enum class identity {
    number,        ///< How many came before it.
    surroundings,  ///< The phase and the two calls before it, so repeated samples count once.
  };

  fault_injector(host_device::fault fault, identity by) : fault_(fault), by_(by) {}

  [[nodiscard]] host_device device() {
    host_device settings;
    settings.on_call = [this](std::string_view call) { return judge(std::string(call)); };
    return settings;
  }

  void begin_attempt() {
    const std::lock_guard lock(mutex_);
    counts_.clear();
    recent_ = {"", ""};
    phase_.clear();
    failed_.clear();
    armed_ = true;
  }

  void begin_phase(std::string_view name) {
    const std::lock_guard lock(mutex_);
    phase_ = name;
  }

  /// Describes the call that failed; empty if none did.
  [[nodiscard]] std::string end_attempt() {
    const std::lock_guard lock(mutex_);
    armed_ = false;
    return failed_;
  }

  /// The names of all calls that have failed.
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }

 private:
  // There is no end to how often a busy machine polls.
  static constexpr std::size_t distinct_polls = 8;

  std::string identify(const std::string& call) {
    const bool polls = call == "query";
    if (by_ == identity::number) {
      const std::size_t number = ++counts_[call];
      return call + " " + std::to_string(polls ? std::min(number, distinct_polls) : number);
    }
    std::string place = call + " after " + recent_[0] + ", " + recent_[1] + " in '" + phase_ + "'";
    if (!polls) {
      recent_.pop_front();
      recent_.push_back(call);
    }
    return place;
  }

  host_device::fault judge(const std::string& call) {
    const std::lock_guard lock(mutex_);
    if (!armed_) return host_device::fault::none;
    const auto [place, is_new] = tried_.insert(identify(call));
    if (!is_new) return host_device::fault::none;
    failed_ = *place;
    names_.insert(call);
    armed_ = false;
    return fault_;
  }

  host_device::fault fault_;
  identity by_;

  std::mutex mutex_;
  std::set<std::string> tried_;
  std::set<std::string> names_;
  std::map<std::string, std::size_t> counts_;
  std::deque<std::string> recent_;
  std::string phase_;
  std::string failed_;
  bool armed_ = false;
};

}  // namespace xferkit::test
