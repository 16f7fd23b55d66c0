#pragma once

#include <xferkit/policy.hpp>

#include "job/bound_job.hpp"

namespace xferkit::detail {

/// What a machine can do, in bytes per second and seconds. The defaults stand in until it has been
/// measured: a PCIe 4 link and a server's cores. They guide choices, and are never reported.
struct machine_rates {
  bool measured = false;
  double up = 25e9;
  double down = 25e9;
  double duplex = 22e9;  ///< Each way, while both run.
  double pageable_up = 9e9;
  double pageable_down = 12e9;
  double copy_one_thread = 8e9;
  double copy_all_threads = 80e9;
  double call_seconds = 2e-6;        ///< To queue one copy.
  double round_trip_seconds = 7e-6;  ///< To queue a tiny copy and wait for it.
};

/// The link's time for these bytes, with both directions overlapping as far as that helps.
[[nodiscard]] double link_seconds(const machine_rates& rates, traffic bytes);

/// An estimate of one run. It takes the kernel to touch each declared byte once, so it is good for
/// comparing sizes and thread counts, but knows nothing of what mapping or packing will gain.
[[nodiscard]] double predict_seconds(const machine_rates& rates, const job_shape& shape,
                                     const schedule& planned, double kernel_seconds);

}  // namespace xferkit::detail
