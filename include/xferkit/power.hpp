#pragma once

#include <xferkit/export.hpp>
#include <xferkit/report.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace xferkit {

/// How power caps are tried.
enum class cap_search {
  golden,  ///< Golden section: few trials, if the objective has one minimum.
  linear,  ///< Even steps down from the top, then finer ones around the best.
};

[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(cap_search value) noexcept;

struct power_options {
  /// CUDA's number for the GPU, or its UUID; by default the current one.
  std::string device;
  /// For a unit of progress, against the same under the original limit. Not `objective::time`.
  xferkit::objective objective = objective::energy;
  double eds_k = 2;  ///< The k of `objective::eds`; more than 1.
  cap_search search = cap_search::golden;
  double max_slowdown = 0.2;  ///< 0.2 lets the work take 20% longer.
  double window_seconds = 1;  ///< The least time for which each cap is measured; 0.1 or more.
};

struct power_status {
  bool active = false;
  std::string reason;         ///< Why it is not active.
  double original_watts = 0;  ///< 0 if it cannot be read.
  double limit_watts = 0;     ///< In force now.
  std::size_t searches = 0;   ///< Finished so far: one for each phase of the program.
};

/// While it lives, a thread finds and holds the GPU's best power cap for the running work.
///
/// The cap slows every process on the card. It is never above the original limit, which `stop` and
/// the destructor restore; a process that ends without either leaves the cap in force. Without
/// NVML or permission, or under `XFERKIT_READ_ONLY`, nothing is changed and `status` says why.
class XFERKIT_EXPORT power_controller {
 public:
  /// `progress` gives the work done so far, in any unit that never falls. The controller's thread
  /// calls it about a hundred times a second; if it throws, the controller stops.
  /// Throws `errc::invalid_argument` for bad options and `errc::no_device` if there is no such GPU.
  explicit power_controller(std::function<double()> progress, const power_options& options = {});
  power_controller(const power_controller&) = delete;
  power_controller& operator=(const power_controller&) = delete;
  ~power_controller();

  [[nodiscard]] power_status status() const;

  /// On return the original limit is back, and `progress` is not called again.
  void stop();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace xferkit
