#include "result_pool.hpp"

#include <algorithm>
#include <new>

#include "memory/pages.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::python {

memory_block result_pool::take(std::size_t bytes) {
  struct loan {
    std::weak_ptr<result_pool> pool;
    block lent;
  };
  if (bytes > detail::too_large / 2) throw std::bad_alloc();
  auto made = std::make_unique<loan>(loan{weak_from_this(), {}});
  block& lent = made->lent;
  const bool huge = bytes >= 2 * detail::huge_page_bytes;
  const std::size_t alignment = huge ? detail::huge_page_bytes : 64;
  // Sizes that differ a little share blocks. Pages that are never touched cost nothing.
  const std::size_t least = std::max(bytes, alignment);
  lent.bytes = detail::round_up(least, std::max(detail::floor_power_of_two(least) / 8, alignment));
  if (const auto found = by_size_.find(lent.bytes); found != by_size_.end()) {
    lent = std::move(*found->second);
    idle_.erase(found->second);
    by_size_.erase(found);
    idle_bytes_ -= lent.bytes;
  } else {
    lent.data.reset(std::aligned_alloc(alignment, lent.bytes));
    if (!lent.data) throw std::bad_alloc();
    if (huge) detail::ask_for_huge_pages(lent.data.get(), lent.bytes);
  }
  void* const data = lent.data.get();
  const auto end = [](void* held) noexcept {
    const std::unique_ptr<loan> ended(static_cast<loan*>(held));
    if (const auto pool = ended->pool.lock()) pool->give_back(std::move(ended->lent));
  };
  return {data, {bytes}, nb::capsule(made.release(), end)};
}

void result_pool::give_back(block used) {
  const std::size_t bytes = used.bytes;
  if (bytes > limit_) return;
  shrink_to(limit_ - bytes);
  by_size_.emplace(bytes, idle_.insert(idle_.end(), std::move(used)));
  idle_bytes_ += bytes;
}

void result_pool::shrink_to(std::size_t bytes) {
  for (; idle_bytes_ > bytes; idle_.pop_front()) {
    // Equal keys stay in the order of their arrival.
    by_size_.erase(by_size_.lower_bound(idle_.front().bytes));
    idle_bytes_ -= idle_.front().bytes;
  }
}

}  // namespace xferkit::python
