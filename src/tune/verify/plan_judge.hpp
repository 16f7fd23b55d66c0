#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plan/proposals.hpp"
#include "tune/verify/verifier.hpp"

namespace xferkit::detail {

/// What the judge needs to know of the job beside its working copy.
struct judging_facts {
  const bound_job* whole_job = nullptr;  ///< Plans must be valid for it, not only for the copy.
  bool constant_inputs = false;
  std::string why_not_cpu;  ///< If not empty, plans that compute on the CPU are refused.
  const std::vector<plan>* named = nullptr;  ///< The plans that the user asked for.
};

/// Answers the search's questions about plans. Where processes tune together, all get the same
/// answers, so the search need not know about them.
class plan_judge {
 public:
  plan_judge(working_copy& data, const proposer& plans, verifier& checks, engine& machine,
             consensus& peers, judging_facts facts);

  /// The proposals that count, which are the leading process's.
  [[nodiscard]] std::vector<proposal> agree_on(
      const std::function<std::vector<proposal>()>& propose);

  /// What can be said of a plan without running it.
  struct admission {
    arranged_plan way;
    std::string objection;  ///< Empty if it may run.
    double need = 0;
    bool divides = false;      ///< It has a chunk size.
    bool chunked = false;      ///< That cuts this job.
    bool chunks_vary = false;  ///< It cuts the copy unlike the reference, whose inputs vary.
    bool outgrows = false;     ///< One of its chunks has more items than the copy.
    bool copied = false;       ///< The GPU function alone works, in device memory.
    bool whole_and_copied = false;
  };
  [[nodiscard]] admission admit(const proposal& proposed);

  struct outcome {
    xferkit::status status = status::ok;
    std::string reason;
    double seconds = 0;
    bool disproves_split = false;
  };
  /// Runs the plan once, and compares its results.
  [[nodiscard]] outcome check(const admission& admitted);

  [[nodiscard]] const judging_facts& facts() const { return facts_; }
  /// How the function differed from itself; empty if it did not.
  [[nodiscard]] const std::string& self_difference() const { return self_difference_; }

 private:
  [[nodiscard]] std::string objection_to(admission& added);
  [[nodiscard]] bool are_chunks_at_fault(const arranged_plan& wrong);

  working_copy& data_;
  const proposer& plans_;
  verifier& checks_;
  engine& machine_;
  consensus& peers_;
  judging_facts facts_;
  std::string self_difference_;
};

}  // namespace xferkit::detail
