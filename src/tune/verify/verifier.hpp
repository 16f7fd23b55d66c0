#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/routing.hpp"
#include "tune/sampler.hpp"
#include "tune/verify/observers.hpp"
#include "tune/verify/reference.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

/// What the whole-buffer runs showed about a job's function, and the checking of plans against
/// them. If the job is too large for one piece, those runs cut it into as few as they can.
class verifier {
 public:
  /// Makes the runs, by the first of `ways` that works, whose pieces become ever smaller. Throws
  /// `errc::wrong_result` if no plan could be trusted with this function, and whatever the function
  /// throws.
  verifier(working_copy& data, const std::vector<arranged_plan>& ways, engine& machine,
           sampler& timer, event_stock& events, std::vector<finding>& findings);

  struct verdict {
    std::string difference;  ///< Empty if the results matched.
    double seconds = 0;
    std::string registration_failure;
  };
  /// Runs a plan once on poisoned outputs, and compares.
  [[nodiscard]] verdict verify(const arranged_plan& way);

  /// Why a plan that is laid out so must not run: it would show the function an input that it
  /// writes to, where the user keeps it, or a chunk of a size that it has failed on. Else empty.
  [[nodiscard]] std::string why_unsafe(const schedule& planned, const layout& laid) const;
  [[nodiscard]] bool overwrites_inputs() const { return !overwritten_.empty(); }

  /// How the function differed from itself; empty if it did not.
  [[nodiscard]] const std::string& self_difference() const { return self_difference_; }
  [[nodiscard]] bool synchronises() const { return synchronises_; }
  [[nodiscard]] double kernel_seconds() const { return kernel_seconds_; }
  [[nodiscard]] double first_call_seconds() const;
  /// A warm whole-buffer run's time, with what watching it cost.
  [[nodiscard]] double whole_seconds() const { return whole_seconds_; }
  /// The plan of those runs.
  [[nodiscard]] const arranged_plan& whole() const { return whole_; }
  /// Where those runs' pieces begin and end.
  [[nodiscard]] const std::vector<std::size_t>& bounds() const { return bounds_; }
  [[nodiscard]] bool is_in_pieces() const { return bounds_.size() > 2; }
  [[nodiscard]] reference& outputs() { return *reference_; }

 private:
  /// Returns how long the function's work took, wherever it ran.
  double run_whole(std::optional<std::byte> poison, poisoner& watcher);
  void run_first();
  void cut_like_later_runs();
  void run_first_that_works(const std::vector<arranged_plan>& ways);
  /// After the smallest pieces were refused: whether all sizes are worth another try.
  [[nodiscard]] bool make_room_for_scratch();
  [[nodiscard]] bool follows_the_poison();
  [[nodiscard]] verdict run_and_compare(const arranged_plan& way);
  void run_poisoned(std::byte poison);
  void renew_reference();
  [[nodiscard]] std::string name_of(std::size_t buffer) const;
  void note_unchecked(const std::vector<std::size_t>& buffers);

  working_copy& data_;
  arranged_plan whole_;
  engine& machine_;
  sampler& timer_;
  event_stock& events_;
  std::vector<finding>& findings_;
  std::vector<std::size_t> bounds_;
  /// The least chunk size at which the function itself failed, and how.
  std::size_t failing_bytes_ = too_large;
  std::string failure_;
  std::optional<reference> reference_;
  std::string self_difference_;
  std::set<std::size_t> overwritten_;
  /// The host functions that leave their inputs alone: contenders by name, and `.cpu` without one.
  std::set<std::string> harmless_functions_;
  bool synchronises_ = false;
  double first_kernel_seconds_ = 0;
  double kernel_seconds_ = 0;
  double whole_seconds_ = 0;
};

}  // namespace xferkit::detail
