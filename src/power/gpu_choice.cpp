#include "power/gpu_choice.hpp"

#include <xferkit/error.hpp>

#include <fmt/format.h>

#include <array>

#include "device/cuda/cuda_check.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

bool is_gpu_uuid(const std::string& text) {
  return text.size() > 4 && (text.rfind("GPU-", 0) == 0 || text.rfind("MIG-", 0) == 0);
}

gpu_address address_of_ordinal(int ordinal) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  std::string uuid = "GPU";
  for (std::size_t i = 0; i < sizeof properties.uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) uuid += '-';
    uuid += hex_text(static_cast<unsigned char>(properties.uuid.bytes[i])).substr(14);
  }
  std::array<char, 32> pci_id{};
  ignore_cuda(cudaDeviceGetPCIBusId(pci_id.data(), pci_id.size(), ordinal));
  return {uuid, pci_id.data()};
}

int visible_gpu_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  ignore_cuda(status);
  return status == cudaSuccess ? count : 0;
}

}  // namespace

void check_gpu_name(const std::string& text) {
  const bool number = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  if (number || is_gpu_uuid(text)) return;
  throw error(errc::invalid_argument,
              quote(text) + " is neither CUDA's number for a GPU nor a UUID that starts with GPU-");
}

gpu_address resolve_gpu(const std::string& text) {
  if (is_gpu_uuid(text)) return {text, ""};
  if (!text.empty()) check_gpu_name(text);
  const int count = visible_gpu_count();
  if (count == 0) throw error(errc::no_device, "CUDA sees no GPU");

  int current = 0;
  check_cuda(cudaGetDevice(&current), "cudaGetDevice");
  const std::size_t ordinal = text.empty() ? current : parse_count(text);
  if (ordinal >= static_cast<std::size_t>(count)) {
    throw error(errc::no_device, fmt::format("there is no GPU {}; CUDA sees {}", text, count));
  }
  return address_of_ordinal(static_cast<int>(ordinal));
}

std::vector<gpu_address> visible_gpus() {
  std::vector<gpu_address> all(visible_gpu_count());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = address_of_ordinal(static_cast<int>(i));
  return all;
}

}  // namespace xferkit::detail
