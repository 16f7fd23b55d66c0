#include "workloads/workload.hpp"

#include <xferkit/context.hpp>
#include <xferkit/error.hpp>
#include <xferkit/memory.hpp>

#include <unistd.h>

#include <future>
#include <mutex>
#include <new>

#include "util/units.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::size_t least_elements_per_thread = std::size_t{1} << 18;

std::size_t physical_memory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

template <class Allocator>
std::shared_ptr<std::byte> allocate_with(Allocator allocator, std::size_t bytes) {
  return {allocator.allocate(bytes),
          [allocator, bytes](std::byte* data) mutable { allocator.deallocate(data, bytes); }};
}

std::shared_ptr<std::byte> allocate_kind(const context& owner, memory_kind kind,
                                         std::size_t bytes) {
  switch (kind) {
    // What a std::vector gets: no special alignment, and no request for huge pages.
    case memory_kind::pageable: return allocate_with(std::allocator<std::byte>(), bytes);
    case memory_kind::pinned: return allocate_with(pinned_allocator<std::byte>(owner), bytes);
    case memory_kind::managed: return allocate_with(managed_allocator<std::byte>(owner), bytes);
    case memory_kind::device: break;
  }
  throw error(errc::invalid_argument, "a workload's data is pageable, pinned or managed");
}

}  // namespace

void* workload::allocate_bytes(std::size_t bytes) {
  std::size_t total = bytes;
  for (const auto& earlier : arrays_) total = detail::saturating_add(total, earlier.size());
  const auto refusal = [&] {
    return error(errc::out_of_memory, "the workload's data, " + detail::readable_size(total) +
                                          " or more, does not fit in this machine's memory");
  };
  // Linux may grant more than it has, and then kill the process that fills it.
  if (total > physical_memory()) throw refusal();
  try {
    storage_.push_back(allocate_kind(wanted_.owner, wanted_.memory, bytes));
  } catch (const std::bad_alloc&) {
    throw refusal();
  }
  return arrays_.emplace_back(storage_.back().get(), bytes).data();
}

void workload::in_parallel(std::size_t count,
                           const std::function<void(std::size_t, std::size_t)>& work) const {
  const std::size_t share =
      std::max(least_elements_per_thread, detail::divide_up(count, wanted_.owner.device().threads));
  std::vector<std::future<void>> others;
  for (std::size_t begin = share; begin < count; begin += share) {
    others.push_back(
        std::async(std::launch::async, std::cref(work), begin, std::min(count, begin + share)));
  }
  work(0, std::min(count, share));
  for (auto& other : others) other.get();
}

std::optional<std::size_t> workload::find_first(
    std::size_t count, const std::function<std::size_t(std::size_t, std::size_t)>& search) const {
  std::mutex mutex;
  std::optional<std::size_t> first;
  in_parallel(count, [&](std::size_t begin, std::size_t end) {
    const std::size_t found = search(begin, end);
    const std::lock_guard lock(mutex);
    if (found != end && found < first.value_or(count)) first = found;
  });
  return first;
}

}  // namespace xferkit::workloads
