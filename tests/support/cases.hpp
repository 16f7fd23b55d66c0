#pragma once

#include <xferkit/xferkit.hpp>

#include <cstddef>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "support/array.hpp"
#include "support/data.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/kernels.hpp"
#include "util/units.hpp"

namespace xferkit::test {

using detail::kib;
using detail::mib;

inline constexpr const char* small_pipeline = "pipelined:chunk=4KiB,depth=3,ramp=0";

/// One plan for each way that data can travel.
inline constexpr std::array<const char*, 8> every_route{"pageable",
                                                        "pinned:via=staged,block=4KiB",
                                                        "pinned:via=registered",
                                                        "zero_copy:via=staged",
                                                        "zero_copy:via=registered",
                                                        "managed",
                                                        small_pipeline,
                                                        "pipelined:chunk=4KiB,via=registered"};

/// A transform of pageable data.
struct transform_case {
  explicit transform_case(std::size_t items = 5003)
      : x(seeded(items, 1)), y(items, blank), expected(transformed(x)) {}

  [[nodiscard]] any_job work() { return transform_job(x, y); }

  /// The same buffers with another function.
  template <class Function>
  [[nodiscard]] auto work(Function function) {
    return with_function(job("transform", x.size(), in(x).split(), out(y).split().named("y")),
                         std::move(function));
  }

  [[nodiscard]] comparison right() const { return same(y, expected); }
  [[nodiscard]] comparison untouched() const { return same(y, std::vector<word>(y.size(), blank)); }
  void clear() { y.assign(y.size(), blank); }

  /// Requires the right result from a fresh run, by this plan or else by the default.
  void require_works(context& device, const char* text = nullptr) {
    clear();
    if (text == nullptr) {
      device.run(work());
    } else {
      device.run(work(), plan::parse(text));
    }
    REQUIRE(right());
    require_no_pending_error(device);
  }

  static constexpr word blank = 0x12345678;
  std::vector<word> x;
  std::vector<word> y;
  std::vector<word> expected;
};

/// Counts a host device's calls, and makes one of them fail. It must outlive the context.
class call_log {
 public:
  [[nodiscard]] host_device device() {
    host_device settings;
    settings.on_call = [this](std::string_view call) {
      const std::lock_guard lock(mutex_);
      const bool chosen = ++counts_[std::string(call)] == failing_number_ && call == failing_call_;
      return chosen ? fault_ : host_device::fault::none;
    };
    return settings;
  }

  /// Starts counting again; the call of this name and number, from 1, will fail.
  void restart(std::string failing_call = "", std::size_t number = 0,
               host_device::fault fault = host_device::fault::error) {
    const std::lock_guard lock(mutex_);
    counts_.clear();
    failing_call_ = std::move(failing_call);
    failing_number_ = number;
    fault_ = fault;
  }

  [[nodiscard]] std::size_t count(const std::string& call) {
    const std::lock_guard lock(mutex_);
    return counts_[call];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> counts_;
  std::string failing_call_;
  std::size_t failing_number_ = 0;
  host_device::fault fault_ = host_device::fault::none;
};

/// Options that race only these plans, beside plain `cudaMemcpy`.
[[nodiscard]] inline tune_options racing(std::initializer_list<const char*> plans) {
  tune_options options;
  for (const char* text : plans) options.plans.push_back(plan::parse(text));
  return options;
}

/// The best showing of a policy.
[[nodiscard]] inline candidate showing(const report& found, const std::string& policy) {
  for (const candidate& entry : found.candidates) {
    if (entry.plan.policy() == policy) return entry;
  }
  throw std::logic_error("the report has no plan of the policy " + policy);
}

/// Whether the verdict, the advice or the notes have this text.
[[nodiscard]] inline bool mentions(const report& found, std::string_view part) {
  std::string words = found.verdict;
  for (const std::string& advice : found.advice) words += "\n" + advice;
  for (const std::string& note : found.notes) words += "\n" + note;
  return contains(words, part);
}

}  // namespace xferkit::test
