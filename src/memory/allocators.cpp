// What stands behind <xferkit/memory.hpp>.

#include <xferkit/error.hpp>
#include <xferkit/memory.hpp>

#include <algorithm>

#include "device/backend.hpp"
#include "memory/memory_source.hpp"
#include "memory/pages.hpp"
#include "memory/pinning.hpp"
#include "platform/host_limits.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

void* allocate_from(memory_source& source, memory_kind kind, std::size_t bytes) {
  return kind == memory_kind::pinned ? source.allocate_pooled(bytes) : source.allocate(kind, bytes);
}

void release_to(memory_source& source, memory_kind kind, void* data, std::size_t bytes) noexcept {
  kind == memory_kind::pinned ? source.release_pooled(data, bytes)
                              : source.release(kind, data, bytes);
}

/// Serves the allocators that belong to no context: a source for each GPU, made anew after a reset.
class default_sources {
 public:
  // Never destroyed: a global container may free its memory after every other static is gone.
  static default_sources& instance() {
    static auto* const sources = new default_sources;
    return *sources;
  }

  /// The source for the calling thread's GPU.
  std::shared_ptr<memory_source> current() {
    std::shared_ptr<device_memory> device = open_current_cuda_memory();
    const std::lock_guard lock(mutex_);
    if (const auto found = by_life_.find(device->life()); found != by_life_.end())
      return found->second;
    for (auto entry = by_life_.begin(); entry != by_life_.end();) {
      entry = entry->second->is_usable() ? std::next(entry) : by_life_.erase(entry);
    }
    memory_source::settings settings;
    if (huge_pages_available()) settings.registers_from = huge_page_bytes;
    settings.cpus = process_cpus();
    settings.threads = usable_threads(settings.cpus);
    settings.managed_limit = environment_size("XFERKIT_MANAGED_LIMIT").value_or(too_large);
    settings.managed_in_use = managed_in_use_on_gpus();
    return by_life_[device->life()] = std::make_shared<memory_source>(device, settings);
  }

  void* allocate(memory_kind kind, std::size_t bytes) {
    std::shared_ptr<memory_source> source = current();
    void* data = allocate_from(*source, kind, bytes);
    const std::lock_guard lock(mutex_);
    blocks_.emplace(data, block{std::move(source), kind, bytes});
    return data;
  }

  // After a reset, a new block may get the address of one that a container still holds. The older
  // entry then goes first, so the new block is freed only once both containers are done.
  void deallocate(void* data) noexcept {
    std::unique_lock lock(mutex_);
    const block freed = std::move(blocks_.extract(blocks_.lower_bound(data)).mapped());
    lock.unlock();
    release_to(*freed.source, freed.kind, data, freed.bytes);
  }

 private:
  struct block {
    std::shared_ptr<memory_source> source;
    memory_kind kind;
    std::size_t bytes;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<memory_source>> by_life_;
  std::multimap<void*, block> blocks_;
};

}  // namespace

std::shared_ptr<const void> pin_elements(std::shared_ptr<memory_source> source, const void* data,
                                         std::size_t count, std::size_t size) {
  if (!source) source = default_sources::instance().current();
  const std::size_t bytes = saturating_multiply(count, size);
  if (bytes == 0) return nullptr;
  const device_scope scope(source->device());
  const memory_kind kind = source->device().probe(data).kind;
  if (kind == memory_kind::managed || kind == memory_kind::device) {
    throw error(errc::invalid_argument, "only host memory can be registered, and this is " +
                                            std::string(to_string(kind)) + " memory");
  }
  return pin(source, data, bytes, true, pinned_by::user);
}

void* allocate(memory_source* source, memory_kind kind, std::size_t count, std::size_t size) {
  const std::size_t bytes = std::max<std::size_t>(saturating_multiply(count, size), 1);
  if (bytes > too_large / 2) throw error(errc::out_of_memory, "the byte count overflows");
  if (source == nullptr) return default_sources::instance().allocate(kind, bytes);
  return allocate_from(*source, kind, bytes);
}

void deallocate(memory_source* source, memory_kind kind, void* data, std::size_t bytes) noexcept {
  if (data == nullptr) return;
  if (source == nullptr) return default_sources::instance().deallocate(data);
  release_to(*source, kind, data, std::max<std::size_t>(bytes, 1));
}

}  // namespace xferkit::detail
