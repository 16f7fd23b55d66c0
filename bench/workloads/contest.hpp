#pragma once

#include <xferkit/context.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "baselines.hpp"
#include "harness/timing.hpp"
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
  enum class kind { floor, naive, hand_written, untuned, tuned, named_plan };

  std::string name;
  kind is;
  std::vector<setting> (*settings)(const resources&) = nullptr;  ///< Null for xferkit's.
  plan named = {};
};

/// The standard variants, then one for each plan.
[[nodiscard]] std::vector<variant> variants_with(const std::vector<plan>& plans);

struct measurement {
  std::string label;  ///< The plan, or the hand-written variant's fastest setting.
  double median_seconds = 0;
  double least_seconds = 0;
  std::size_t samples = 0;
  std::string failure;     ///< If not empty, there are no times.
  bool ruled_out = false;  ///< The failure is only that a named plan does not suit the workload.
};

struct sampling_rules {
  std::size_t rounds = 7;
  double sampling_seconds = 0.05;        ///< For each variant, which still gets one sample a turn.
  std::optional<double> tuning_seconds;  ///< For each scenario.
  bool cold = false;  ///< Flush the data from the CPU's caches before each sample that counts.
};

/// Times variants on the same data. Throws `errc::no_device` without a GPU.
class contest {
 public:
  explicit contest(sampling_rules rules);

  /// Samples the variants in turns and checks their results; gives one measurement for each.
  /// The last scenario's data is kept.
  [[nodiscard]] std::vector<measurement> measure(const scenario& wanted,
                                                 const std::vector<const variant*>& ways);

  [[nodiscard]] bool can_run(const workloads::recipe& recipe) const {
    return recipe.is_available(tuned_);
  }
  [[nodiscard]] const device_info& device() const { return tuned_.device(); }

 private:
  void load(const scenario& wanted);
  [[nodiscard]] setting choose_setting(const variant& way);
  [[nodiscard]] setting fastest_of(const std::vector<setting>& settings);
  [[nodiscard]] harness::entrant enter(const variant& way, const setting& chosen);
  /// The runner takes over the memory of the one before it, which must have ended.
  [[nodiscard]] runner start(const setting& chosen);
  void flush_data() const;
  void verify(const setting& chosen);

  sampling_rules rules_;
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
