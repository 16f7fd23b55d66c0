#pragma once

#include <string>
#include <vector>

namespace xferkit::detail {

struct gpu_address {
  std::string uuid;
  std::string pci_id;  ///< Finds the card of a MIG instance; may be empty.
};

/// Throws `errc::invalid_argument` unless the text is a number or has the form of a UUID.
void check_gpu_name(const std::string& text);

/// The GPU that CUDA's number or a UUID names; the current one for an empty text. A UUID is taken
/// on trust, without starting CUDA. Throws `errc::no_device`.
[[nodiscard]] gpu_address resolve_gpu(const std::string& text);

/// Those that CUDA sees, in its order; none without a driver.
[[nodiscard]] std::vector<gpu_address> visible_gpus();

}  // namespace xferkit::detail
