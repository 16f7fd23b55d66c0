#include <cuda_runtime_api.h>

#include <algorithm>

#include "device/cuda/cuda_check.hpp"
#include "platform/fingerprint.hpp"

namespace xferkit::detail {
namespace {

std::string number_or_unavailable(std::optional<unsigned> value, const char* unit = "") {
  return value.value_or(0) > 0 ? std::to_string(*value) + unit : unavailable;
}

std::string switch_or_unavailable(std::optional<bool> value) {
  if (!value) return unavailable;
  return *value ? "on" : "off";
}

}  // namespace

void link_state::observe(const nvml_gpu& card) {
  generation = std::max(generation, card.link_generation());
  width = std::max(width, card.link_width());
}

fingerprint describe_card(const std::optional<nvml_gpu>& card, link_state loaded) {
  const auto read = [&card](auto method, auto... arguments) {
    return card ? ((*card).*method)(arguments...) : std::nullopt;
  };
  const auto top_clock = [&read](nvml_api::clock which) {
    return number_or_unavailable(read(&nvml_gpu::max_clock_megahertz, which), " MHz");
  };
  const unsigned watts = (read(&nvml_gpu::enforced_limit_milliwatts).value_or(0) + 500) / 1000;
  return {{"vbios", read(&nvml_gpu::vbios).value_or(unavailable)},
          {"ecc", switch_or_unavailable(read(&nvml_gpu::ecc_enabled))},
          {"mig", switch_or_unavailable(read(&nvml_gpu::mig_enabled))},
          {"power_limit", number_or_unavailable(watts, " W")},
          {"sm_clock_max", top_clock(nvml_api::clock::sm)},
          {"memory_clock_max", top_clock(nvml_api::clock::memory)},
          {"pcie_generation", number_or_unavailable(loaded.generation)},
          {"pcie_width", number_or_unavailable(loaded.width)},
          {"pcie_generation_max", number_or_unavailable(read(&nvml_gpu::max_link_generation))},
          {"pcie_width_max", number_or_unavailable(read(&nvml_gpu::max_link_width))}};
}

std::string cuda_version_text(int version) {
  if (version <= 0) return unavailable;
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int cuda_runtime_version() {
  int version = CUDART_VERSION;
  ignore_cuda(cudaRuntimeGetVersion(&version));
  return version;
}

int cuda_driver_version() {
  int version = 0;
  ignore_cuda(cudaDriverGetVersion(&version));
  return version;
}

std::optional<int> compute_capability(int ordinal) {
  int major = 0;
  int minor = 0;
  ignore_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal));
  ignore_cuda(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal));
  if (major == 0) return std::nullopt;
  return 10 * major + minor;
}

}  // namespace xferkit::detail
