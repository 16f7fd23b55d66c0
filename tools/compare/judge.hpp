#pragma once

#include <vector>

namespace xferkit::compare {

enum class verdict { same, faster, slower, unclear, added, gone, wrong };

/// Half of the 15% slowdown that the gate must catch. Between processes, medians of the same code
/// move by a few percent that no single run's samples show, and this is the allowance for it.
inline constexpr double default_threshold = 0.075;

/// One job's samples, from each of one or more processes. None is empty, and all are above 0.
using runs = std::vector<std::vector<double>>;

struct judgement {
  compare::verdict verdict = verdict::unclear;
  double before = 0;  ///< The median of the runs' medians.
  double after = 0;
  double change = 0;  ///< after / before - 1
  double noise = 0;   ///< Two standard errors of the change, as a share.
};

/// `slower` or `faster` if the change is beyond both the threshold and the noise. `same` if it is
/// within the threshold, and the noise could not hide twice the threshold. Otherwise `unclear`.
[[nodiscard]] judgement judge(const runs& before, const runs& after, double threshold);

}  // namespace xferkit::compare
