#pragma once

#include <xferkit/context.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "baselines.hpp"
#include "workloads/workload.hpp"

namespace xferkit::bench {

/// A workload at one size, in one kind of memory.
struct scenario {
  workloads::recipe recipe;
  std::size_t bytes;
  memory_kind memory;
};

/// One way to run a scenario.
struct variant {
  enum class kind { floor, naive, hand_written, untuned, tuned };

  const char* name;
  kind is;
  std::vector<setting> (*settings)(const resources&) = nullptr;  ///< Null for xferkit's two.
};

[[nodiscard]] const std::vector<variant>& all_variants();

struct measurement {
  std::string label;  ///< The plan, or the hand-written variant's fastest setting.
  double median_seconds = 0;
  double least_seconds = 0;
  std::size_t samples = 0;
};

struct time_limits {
  double sampling_seconds = 0.05;  ///< For each variant, which still gets a few samples.
  double tuning_seconds = 1;       ///< For each scenario.
};

/// Times variants on the same data. Throws `errc::no_device` without a GPU.
class contest {
 public:
  explicit contest(time_limits limits);

  /// Throws if a call fails or the results are wrong. The last scenario's data is kept.
  [[nodiscard]] measurement measure(const scenario& wanted, const variant& way);

  [[nodiscard]] const device_info& device() const { return tuned_.device(); }

 private:
  void load(const scenario& wanted);
  [[nodiscard]] setting choose_setting(const variant& way);
  [[nodiscard]] setting fastest_of(const std::vector<setting>& settings);
  [[nodiscard]] runner warm_runner(const setting& chosen);
  void verify(const runner& run);

  time_limits limits_;
  context untuned_;  // Apart, so that it never learns a decision.
  context tuned_;
  workspace space_;

  const scenario* loaded_ = nullptr;
  std::unique_ptr<workloads::workload> data_;
  any_job job_;
  problem problem_;
  bool job_tuned_ = false;
};

}  // namespace xferkit::bench
