#pragma once

#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "memory/block_pool.hpp"
#include "transfer/pipeline.hpp"
#include "transfer/queued_pipeline.hpp"

namespace xferkit::detail {

/// Moves the bytes of all of a context's copies and runs: while the caller waits, or queued on a
/// stream, any number at once. One thread at a time calls it, with the device current.
class mover {
 public:
  mover(const backend& device, stream_order& order, memory_budget& budget, block_pool& pool,
        team& helpers);
  mover(const mover&) = delete;
  mover& operator=(const mover&) = delete;
  /// Waits for the queued transfers.
  ~mover();

  /// Takes all that a transfer needs, so that it cannot run short once it has started. Waits for
  /// queued transfers if the budgets have no room beside them. Throws `errc::out_of_memory`.
  [[nodiscard]] lease prepare(const transfer_shape& shape);
  /// Moves the transfer that was prepared last. After an exception, nothing of it is in flight.
  void move(transfer& moved) { pipeline_.run(moved); }

  /// Like `prepare`, for `enqueue`. The transfers of one stream follow each other, so they share
  /// their memory.
  [[nodiscard]] lease prepare_queued(const transfer_shape& shape, queue stream);
  /// Queues a transfer after the stream's earlier work, and makes its later work wait. The transfer
  /// is kept until it has ended. After an exception, nothing of it is in flight.
  void enqueue(std::shared_ptr<transfer> moved, lease memory, queue stream);

  /// Whether transfers of other streams were in flight when it last looked.
  [[nodiscard]] bool is_busy_beside(queue stream) const;

  /// Events that any thread can wait for: the ends of the transfers queued so far.
  [[nodiscard]] std::vector<stream_order::mark> queued_ends() const;
  /// Thread-safe. Whatever fails here, `finish` meets again.
  void await_quietly(const std::vector<stream_order::mark>& ends) const noexcept;
  /// Thread-safe.
  [[nodiscard]] bool has_queued() const { return queued_count_ != 0; }
  /// Waits for those transfers, and keeps the first failure.
  void finish(const std::vector<stream_order::mark>& ends) noexcept;
  void finish_all() noexcept { finish(queued_ends()); }
  /// Throws that failure, once.
  void throw_late_failure();

  /// A transfer during which this has changed was not a warm one.
  [[nodiscard]] std::size_t allocations() const { return pool_.allocations(); }
  /// The pinned memory that it holds beside the pool's.
  [[nodiscard]] std::size_t held() const { return size_of(flag_memory_); }
  /// No transfer may be queued.
  void release_memory() noexcept;

 private:
  struct queued_transfer {
    std::shared_ptr<transfer> moved;
    lease memory;
    queue stream = queue::legacy;
    std::thread::id thread = std::this_thread::get_id();
    host_steps steps;
    bool has_stepper = false;
    stream_order::mark end;
  };
  using position = std::list<queued_transfer>::iterator;

  [[nodiscard]] lease take_memory(const transfer_shape& shape, std::optional<queue> stream);
  [[nodiscard]] const queued_transfer* last_on(std::optional<queue> stream) const;
  bool retire_ended(std::size_t most_misses);
  void retire_any();
  void retire(position ended, bool cancel) noexcept;

  const backend& device_;
  stream_order& order_;
  memory_budget& budget_;
  block_pool& pool_;
  pipeline pipeline_;
  queued_pipeline queued_pipeline_;

  allocation flag_memory_;
  std::vector<std::byte*> free_flags_;
  std::list<queued_transfer> queued_;
  std::atomic<std::size_t> queued_count_{0};
  std::exception_ptr late_failure_;
  host_stepper stepper_;
};

}  // namespace xferkit::detail
