#include "memory/pinning.hpp"

#include <xferkit/error.hpp>

#include <driver_types.h>

#include <utility>

namespace xferkit::detail {

std::shared_ptr<const void> pin(std::shared_ptr<memory_source> source, const void* data,
                                std::size_t bytes, bool may_be_read_only) {
  device_memory& device = source->device();
  const device_scope scope(device);
  try {
    device.pin(data, bytes, false);
  } catch (const error& failure) {
    const int status = failure.details().cuda_status;
    const bool pages_refused =
        status == cudaErrorInvalidValue || status == cudaErrorOperatingSystem;
    if (!may_be_read_only || !pages_refused) throw;
    device.pin(data, bytes, true);
  }
  return {data, [source = std::move(source)](const void* pinned) {
            if (source->forked()) return;
            const device_scope current(source->device());
            source->device().unpin(pinned);
          }};
}

}  // namespace xferkit::detail
