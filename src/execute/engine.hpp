#pragma once

#include <xferkit/options.hpp>

#include "execute/executor.hpp"
#include "execute/plain_copy.hpp"
#include "system/locality.hpp"

namespace xferkit::detail {

/// A device with all that it takes to run jobs on it.
struct engine {
  /// Fills in what `options` leaves open from the environment and the machine.
  engine(backend opened, const context_options& options);

  /// `info`, with the budgets less what `kept` objects and the like hold now.
  [[nodiscard]] device_info available();

  backend device;
  device_info info;
  locality near;
  ledger memory;
  worker_pool workers;
  executor runner;
  plain_copier copier;
};

}  // namespace xferkit::detail
