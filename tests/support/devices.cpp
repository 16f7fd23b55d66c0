#include "support/devices.hpp"

#include <xferkit/error.hpp>

#include <cuda_runtime_api.h>

namespace xferkit::test {

context_options isolated() {
  context_options options;
  options.cache_dir = "";
  return options;
}

context& shared_gpu() {
  try {
    static context gpu(isolated());
    return gpu;
  } catch (const error& failure) {
    if (failure.code() == errc::no_device) SKIP(failure.what());
    throw;
  }
}

devices::devices(kind chosen) : kind_(chosen) {
  int count = 0;
  if (on_gpu() && cudaGetDeviceCount(&count) != cudaSuccess) SKIP("no usable GPU");
}

context& devices::next() {
  ++seed_;
  if (on_gpu()) return shared_gpu();
  host_device settings;
  settings.seed = seed_;
  return host_.emplace(settings, isolated());
}

void require_no_pending_error(const context& device) {
  if (device.device().ordinal >= 0) REQUIRE(cudaGetLastError() == cudaSuccess);
}

}  // namespace xferkit::test
