#pragma once

#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "memory/block_pool.hpp"
#include "transfer/blocking_copy.hpp"
#include "transfer/pipeline.hpp"
#include "transfer/queued_pipeline.hpp"

namespace xferkit::detail {

/// Moves the bytes of all of a context's copies and runs: while the caller waits, or queued on a
/// stream, any number at once. Transfers that compute share the context's queues, so one thread at
/// a time brings those; all else is thread-safe. The device must be current.
class mover {
 public:
  mover(linked_device device, stream_order& order, memory_budget& budget, block_pool& pool,
        team& helpers);
  mover(const mover&) = delete;
  mover& operator=(const mover&) = delete;
  /// Waits for the queued transfers.
  ~mover();

  /// Takes all that a run needs, so that it cannot run short once it has started. Waits for other
  /// transfers if the budgets have no room beside them. Throws `errc::out_of_memory`.
  [[nodiscard]] lease prepare(const transfer_shape& shape);
  /// Moves the transfer that was prepared last. After an exception, nothing of it is in flight.
  void move(transfer& moved) { pipeline_.run(moved); }

  /// Pinned memory for a blocking copy, if that can be had without waiting for anything.
  [[nodiscard]] lease take_ring(std::size_t bytes);
  /// As blocking_copy.hpp describes.
  void move_as_one(transfer& moved, const lease& ring, queue stream,
                   const std::function<void(std::size_t)>& meanwhile);

  /// Like `prepare`, for `enqueue`. The transfers that one thread queues on one stream follow each
  /// other, so they share their memory.
  [[nodiscard]] lease prepare_queued(const transfer_shape& shape, queue stream);
  /// Queues a transfer after the stream's earlier work, and makes its later work wait. The transfer
  /// is kept until it has ended. After an exception, nothing of it is in flight.
  std::weak_ptr<const host_steps> enqueue(std::shared_ptr<transfer> moved, lease memory,
                                          queue stream);

  /// Whether transfers of other streams were in flight when it last looked.
  [[nodiscard]] bool is_busy_beside(queue stream) const;
  /// How many other streams have a transfer in flight that holds pinned memory.
  [[nodiscard]] std::size_t rings_held_beside(queue stream);

  [[nodiscard]] bool has_queued() const { return queued_count_ != 0; }
  /// Waits for the transfers queued so far, and keeps the first failure.
  void finish_all() noexcept;
  /// Throws that failure, once.
  void throw_late_failure();

  /// A transfer during which this has changed was not a warm one.
  [[nodiscard]] std::size_t allocations() const { return pool_.allocations(); }
  [[nodiscard]] bool has_pinned_memory() const { return pool_.held(memory_kind::pinned) != 0; }
  /// The pinned memory that it holds beside the pool's.
  [[nodiscard]] std::size_t held() const;
  /// Frees that, unless a transfer is queued.
  void release_memory() noexcept;

 private:
  struct queued_transfer {
    std::shared_ptr<transfer> moved;
    lease memory;
    queue stream = queue::legacy;
    std::shared_ptr<host_steps> steps;
    stream_order::mark end;
    std::thread::id thread = std::this_thread::get_id();
  };

  [[nodiscard]] lease take_memory(const transfer_shape& shape, std::optional<queue> stream);
  [[nodiscard]] queued_transfer last_on(std::optional<queue> stream) const;
  void provide_flags();
  [[nodiscard]] transfer_flags* take_place(bool with_flags);
  bool retire_ended(std::size_t most_misses);
  void wait_for_memory();
  void retire(const queued_transfer& ended, bool cancel) noexcept;

  linked_device device_;
  stream_order& order_;
  memory_budget& budget_;
  block_pool& pool_;
  pipeline pipeline_;
  queued_pipeline queued_runs_;
  std::atomic<std::size_t> rings_in_use_{0};  ///< By blocking copies.

  mutable std::mutex mutex_;  ///< For what follows. It is never held while a stream is waited for.
  allocation flag_memory_;
  std::vector<std::byte*> free_flags_;
  std::list<queued_transfer> queued_;
  std::atomic<std::size_t> queued_count_{0};  ///< With those that are being queued.
  std::exception_ptr late_failure_;
  host_stepper stepper_;
};

}  // namespace xferkit::detail
