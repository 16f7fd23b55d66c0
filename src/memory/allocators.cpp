// What stands behind <xferkit/memory.hpp>.

#include <xferkit/error.hpp>
#include <xferkit/memory.hpp>

#include <algorithm>

#include "device/backend.hpp"
#include "memory/memory_source.hpp"
#include "memory/pinning.hpp"
#include "platform/host_limits.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

std::shared_ptr<memory_source> make_default_source() {
  memory_source::settings settings;
  settings.register_huge_pages = huge_pages_available();
  settings.threads = usable_threads();
  settings.managed_limit = environment_size("XFERKIT_MANAGED_LIMIT").value_or(too_large);
  settings.managed_in_use = managed_in_use_on_gpus();
  return std::make_shared<memory_source>(open_current_cuda_memory(), settings);
}

// Never destroyed: a global container may free its memory after every other static is gone.
const std::shared_ptr<memory_source>& default_source() {
  static const auto* const source = new std::shared_ptr<memory_source>(make_default_source());
  return *source;
}

}  // namespace

std::shared_ptr<const void> pin_elements(std::shared_ptr<memory_source> source, const void* data,
                                         std::size_t count, std::size_t size) {
  if (!source) source = default_source();
  const std::size_t bytes = saturating_multiply(count, size);
  if (bytes == 0) return nullptr;
  const device_scope scope(source->device());
  const address_facts facts = source->device().probe(data);
  if (facts.kind == memory_kind::managed || facts.kind == memory_kind::device) {
    throw error(errc::invalid_argument, "only host memory can be registered, and this is " +
                                            std::string(to_string(facts.kind)) + " memory");
  }
  return facts.pinned_ahead >= bytes ? nullptr : pin(source, data, bytes, true);
}

void* allocate(memory_source* source, memory_kind kind, std::size_t count, std::size_t size) {
  const std::size_t bytes = std::max<std::size_t>(saturating_multiply(count, size), 1);
  if (bytes > too_large / 2) throw error(errc::out_of_memory, "the byte count overflows");
  memory_source& from = source != nullptr ? *source : *default_source();
  return kind == memory_kind::pinned ? from.allocate_pooled(bytes) : from.allocate(kind, bytes);
}

void deallocate(memory_source* source, memory_kind kind, void* data, std::size_t bytes) noexcept {
  if (data == nullptr) return;
  memory_source& to = source != nullptr ? *source : *default_source();
  bytes = std::max<std::size_t>(bytes, 1);
  return kind == memory_kind::pinned ? to.release_pooled(data, bytes)
                                     : to.release(kind, data, bytes);
}

}  // namespace xferkit::detail
