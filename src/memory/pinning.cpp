#include "memory/pinning.hpp"

#include <xferkit/error.hpp>

#include <driver_types.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

/// Returns whether the pages had to be registered as read-only.
bool register_pages(device_memory& device, const void* data, std::size_t bytes,
                    bool may_be_read_only) {
  try {
    device.pin(data, bytes, false);
    return false;
  } catch (const error& failure) {
    const int status = failure.details().cuda_status;
    const bool pages_refused =
        status == cudaErrorInvalidValue || status == cudaErrorOperatingSystem;
    if (!may_be_read_only || !pages_refused) throw;
  }
  device.pin(data, bytes, true);
  return true;
}

/// An entry is there from before its pages are registered until after they are released.
class pin_table {
 public:
  // Never destroyed: a global `registration` may end after every other static.
  static pin_table& instance() {
    static auto* const table = new pin_table;
    return *table;
  }

  std::shared_ptr<const void> pin(const std::shared_ptr<memory_source>& source, const void* data,
                                  std::size_t bytes, bool may_be_read_only, pinned_by owner) {
    device_memory& device = source->device();
    std::unique_lock lock(mutex_);
    auto found = entries_.end();
    settled_.wait(lock, [&] {
      found = find(device, data, bytes);
      return found == entries_.end() || !found->second.changing;
    });
    if (found != entries_.end() && !found->second.covers(data, bytes, may_be_read_only)) {
      error_details details;
      details.cuda_status = cudaErrorHostMemoryAlreadyRegistered;
      throw error(errc::device_failure, "part of the memory is registered already", details);
    }
    if (found == entries_.end()) {
      if (owner == pinned_by::user && device.probe(data).pinned_ahead >= bytes) return nullptr;
      found =
          entries_.emplace(key{device.registry(), address_of(data)}, entry{source, data, bytes});
      ++changes_;
      lock.unlock();
      try {
        auto alone = exclude_copies(owner);
        const bool read_only = register_pages(device, data, bytes, may_be_read_only);
        alone = {};
        lock.lock();
        found->second.read_only = read_only;
      } catch (...) {
        remove(found);
        throw;
      }
      found->second.changing = false;
      settled_.notify_all();
    }
    ++found->second.count_of(owner);
    lock.unlock();
    return {data, [this, found, owner](const void*) { unpin(found, owner); }};
  }

  address_facts probe(device_memory& device, const void* data) {
    while (true) {
      const std::size_t changes = changes_;
      const address_facts facts = device.probe(data);
      if (facts.kind != memory_kind::pinned || changes_ == 0) return facts;
      const std::lock_guard lock(mutex_);
      const auto found = find(device, data, 1);
      if (found != entries_.end() && found->second.users == 0) return {};
      if (changes == changes_) return facts;
    }
  }

  std::shared_mutex steady;

 private:
  struct entry {
    std::shared_ptr<memory_source> source;
    const void* data;
    std::size_t bytes;
    bool changing = true;  ///< It is being registered or released.
    bool read_only = false;
    std::size_t runs = 0;
    std::size_t users = 0;

    std::size_t& count_of(pinned_by owner) { return owner == pinned_by::run ? runs : users; }
    [[nodiscard]] bool covers(const void* first, std::size_t count, bool only_read) const {
      const std::size_t lead = address_of(first) - address_of(data);
      return lead <= bytes && count <= bytes - lead && (only_read || !read_only);
    }
  };
  using key = std::pair<const void*, std::uintptr_t>;  ///< A registry, and an address.
  using position = std::multimap<key, entry>::iterator;

  // What the user pins is the user's to keep apart from copies.
  std::unique_lock<std::shared_mutex> exclude_copies(pinned_by owner) {
    return owner == pinned_by::run ? std::unique_lock(steady)
                                   : std::unique_lock<std::shared_mutex>();
  }

  // Entries overlap only those that a reset or a fork has ended.
  position find(const device_memory& device, const void* data, std::size_t bytes) {
    auto each = entries_.lower_bound({device.registry(), saturating_add(address_of(data), bytes)});
    while (each != entries_.begin() && std::prev(each)->first.first == device.registry()) {
      --each;
      if (!each->second.source->is_usable()) continue;
      return each->first.second + each->second.bytes > address_of(data) ? each : entries_.end();
    }
    return entries_.end();
  }

  void unpin(position held, pinned_by owner) noexcept {
    if (held->second.source->forked()) return;
    {
      const std::lock_guard lock(mutex_);
      --held->second.count_of(owner);
      if (held->second.runs + held->second.users != 0) return;
      held->second.changing = true;
    }
    device_memory& device = held->second.source->device();
    if (const device_scope scope{device, std::nothrow}) {
      const auto alone = exclude_copies(owner);
      device.unpin(held->second.data);
    }
    remove(held);
  }

  void remove(position held) noexcept {
    // Its source may end with it, which must not hold the others up.
    const std::shared_ptr<memory_source> source = held->second.source;
    const std::lock_guard lock(mutex_);
    entries_.erase(held);
    ++changes_;
    settled_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable settled_;
  std::multimap<key, entry> entries_;
  std::atomic<std::size_t> changes_{0};
};

}  // namespace

std::shared_ptr<const void> pin(const std::shared_ptr<memory_source>& source, const void* data,
                                std::size_t bytes, bool may_be_read_only, pinned_by owner) {
  return pin_table::instance().pin(source, data, bytes, may_be_read_only, owner);
}

std::shared_lock<std::shared_mutex> hold_pins_steady() {
  return std::shared_lock(pin_table::instance().steady);
}

address_facts locate_bytes(device_memory& device, const void* data, std::size_t bytes) {
  const address_facts facts = pin_table::instance().probe(device, data);
  return facts.kind == memory_kind::pinned && facts.pinned_ahead < bytes ? address_facts{} : facts;
}

}  // namespace xferkit::detail
