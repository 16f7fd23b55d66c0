#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "doctor/facts.hpp"

namespace xferkit::doctor {

/// One GPU of an allocation, or one node's lack of any.
struct allocated_gpu {
  std::vector<int> ranks;  ///< Those that use it, in order.
  machine_facts facts;
};

using allocation = std::vector<allocated_gpu>;

/// One way in which a GPU stands out from the rest.
struct outlier {
  std::size_t gpu = 0;  ///< Its index in the allocation.
  std::string id;       ///< `upload`, `download`, `driver` or `vbios`; they never change.
  std::string evidence;
};

/// Rates and VBIOS versions are compared among GPUs of one model, drivers among all.
[[nodiscard]] std::vector<outlier> find_outliers(const allocation& gpus);

/// `0-3,8`
[[nodiscard]] std::string rank_list(const std::vector<int>& ranks);

/// One table, with the outliers marked, and then each GPU's problems.
void print(std::ostream& stream, const allocation& gpus);
[[nodiscard]] std::string to_json_text(const allocation& gpus);

/// An entry of the facts' environment, or nothing if it could not be read.
[[nodiscard]] machine_facts::text known(const machine_facts& facts, const char* key);

}  // namespace xferkit::doctor
