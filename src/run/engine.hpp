#pragma once

#include <xferkit/options.hpp>

#include "platform/locality.hpp"
#include "run/executor.hpp"
#include "transfer/copier.hpp"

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
  memory_budget memory;
  team workers;
  executor runner;
  detail::copier copier;
};

}  // namespace xferkit::detail
