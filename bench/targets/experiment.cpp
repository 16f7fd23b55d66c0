#include "experiment.hpp"

#include <stdexcept>

namespace xferkit::targets {

context setup::open(context_options options) const {
  if (!options.cache_dir) options.cache_dir = "";
  return on_host ? context(host_device{}, options) : context(options);
}

void require_right(const workloads::workload& data) {
  if (const auto mistake = data.check()) throw std::runtime_error("wrong results: " + *mistake);
}

void verify(workloads::workload& data, const action& run) {
  data.reset();
  run();
  require_right(data);
}

}  // namespace xferkit::targets
