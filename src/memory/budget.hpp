#pragma once

#include <xferkit/device_info.hpp>
#include <xferkit/kinds.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>

#include "memory/memory_source.hpp"

namespace xferkit::detail {

/// One value for each kind of memory.
template <class T>
class by_kind {
 public:
  T& operator[](memory_kind kind) { return values_[static_cast<std::size_t>(kind)]; }
  const T& operator[](memory_kind kind) const { return values_[static_cast<std::size_t>(kind)]; }

 private:
  std::array<T, 4> values_{};
};

inline constexpr std::array all_memory_kinds{memory_kind::pageable, memory_kind::pinned,
                                             memory_kind::managed, memory_kind::device};

class memory_budget;

struct return_to_budget {
  memory_budget* owner = nullptr;
  memory_kind kind = memory_kind::pageable;
  std::size_t bytes = 0;

  void operator()(std::byte* data) const noexcept;
};

/// Memory that counts against a context's budget. It must not outlive its budget.
using allocation = std::unique_ptr<std::byte, return_to_budget>;

[[nodiscard]] inline std::size_t size_of(const allocation& block) {
  return block ? block.get_deleter().bytes : 0;
}

[[nodiscard]] inline memory_kind kind_of(const allocation& block) {
  return block.get_deleter().kind;
}

/// Keeps a context's memory within its budgets. Thread-safe.
class memory_budget {
 public:
  memory_budget(std::shared_ptr<memory_source> source, const budgets& limits);
  /// For another CUDA context, whose memory counts together with that of `shared`.
  memory_budget(std::shared_ptr<memory_source> source, const memory_budget& shared)
      : source_(std::move(source)), limits_(shared.limits_), used_(shared.used_) {}

  /// Null for 0 bytes. Throws `errc::out_of_memory`.
  [[nodiscard]] allocation take(memory_kind kind, std::size_t bytes);
  /// Throws as `take` would for the budget's sake, if `reusable` bytes were given back first.
  void require_room(memory_kind kind, std::size_t bytes, std::size_t reusable) const;

  [[nodiscard]] std::size_t limit(memory_kind kind) const { return limits_[kind]; }
  [[nodiscard]] std::size_t room(memory_kind kind) const { return limits_[kind] - (*used_)[kind]; }
  [[nodiscard]] const std::shared_ptr<memory_source>& source() const { return source_; }

 private:
  friend struct return_to_budget;

  std::shared_ptr<memory_source> source_;
  by_kind<std::size_t> limits_;
  using counts = by_kind<std::atomic<std::size_t>>;
  std::shared_ptr<counts> used_ = std::make_shared<counts>();
};

}  // namespace xferkit::detail
