#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace xferkit::detail {

/// A share of some larger work: `run(work, first, count)`. It must not throw.
struct task {
  void (*run)(const void* work, std::size_t first, std::size_t count) = nullptr;
  const void* work = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  std::atomic<std::size_t>* pending = nullptr;  ///< Counted down when the task has run.
};

/// A bounded lock-free queue for any number of threads on either side.
class task_queue {
 public:
  task_queue() {
    for (std::size_t i = 0; i < cells_.size(); ++i) cells_[i].turn = i;
  }

  /// False if the queue is full.
  [[nodiscard]] bool push(const task& added) {
    std::size_t position = 0;
    cell* const next = claim(tail_, 0, position);
    if (next == nullptr) return false;
    next->held = added;
    next->turn.store(position + 1, std::memory_order_release);
    return true;
  }

  /// False if the queue is empty.
  [[nodiscard]] bool pop(task& taken) {
    std::size_t position = 0;
    cell* const next = claim(head_, 1, position);
    if (next == nullptr) return false;
    taken = next->held;
    next->turn.store(position + cells_.size(), std::memory_order_release);
    return true;
  }

 private:
  /// `turn` is p while the cell awaits the task at position p, and p + 1 while it holds that task.
  struct alignas(64) cell {
    std::atomic<std::size_t> turn{0};
    task held;
  };

  /// Moves one end past its cell, if that cell's turn is `lead` more than the end's position.
  cell* claim(std::atomic<std::size_t>& end, std::size_t lead, std::size_t& position) {
    position = end.load(std::memory_order_relaxed);
    while (true) {
      cell& next = cells_[position % cells_.size()];
      const std::size_t turn = next.turn.load(std::memory_order_acquire);
      if (turn < position + lead) return nullptr;
      if (turn > position + lead) {
        position = end.load(std::memory_order_relaxed);
      } else if (end.compare_exchange_weak(position, position + 1, std::memory_order_relaxed)) {
        return &next;
      }
    }
  }

  std::array<cell, 1024> cells_;
  alignas(64) std::atomic<std::size_t> head_{0};
  alignas(64) std::atomic<std::size_t> tail_{0};
};

}  // namespace xferkit::detail
