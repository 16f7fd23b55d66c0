#pragma once

#include <xferkit/policy.hpp>

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "device/backend.hpp"
#include "memory/block_pool.hpp"
#include "memory/scratch_source.hpp"

namespace xferkit::detail {

/// The scratch memory that one call asked for, and the bytes of its chunk.
struct scratch_sample {
  std::size_t chunk_bytes = 0;
  std::size_t bytes = 0;
  /// What a chunk of this size may ask for on top, if this one lay at an end and lacked a halo.
  std::size_t doubt = 0;
  bool was_granted = false;
};

/// Of a job's calls so far, those with the smallest and the largest chunk. Calls that asked for far
/// less than others are left out.
struct scratch_history {
  scratch_sample small;
  scratch_sample large;

  void add(const scratch_sample& seen);
  [[nodiscard]] bool has_two_sizes() const;
  /// A line that none of the calls lies above. From one size of chunk alone, it goes through 0.
  [[nodiscard]] chunk_memory line() const;
  /// How far this call lies above that line.
  [[nodiscard]] std::size_t excess_of(const scratch_sample& call) const;
  /// What was granted at that one size, since a smaller chunk may need no less. Otherwise 0.
  [[nodiscard]] std::size_t floor() const;
  /// The chunk that takes half of what is left of `room`, if the need grows as its square. It is at
  /// least the largest so far.
  [[nodiscard]] std::size_t reach(std::size_t room) const;
};

/// Serves `chunk::scratch` with device memory. One chunk's work ends before the next one's starts,
/// so each chunk gets the same bytes. Like the pool, it frees outgrown blocks only when it must.
/// Thread-safe.
class scratch final : public scratch_source {
 public:
  scratch(const backend& device, memory_budget& budget, block_pool& pool)
      : device_(device), budget_(budget), pool_(pool) {}

  void* take(std::size_t count, std::size_t element_size) override;
  void begin_chunk();
  /// What this chunk has asked for, refused or not, with the most that alignment can add.
  [[nodiscard]] std::size_t asked() const { return asked_; }
  [[nodiscard]] bool has_refused() const { return has_refused_; }

  /// `job` is any number that tells jobs apart. A call that asks for more than the whole budget for
  /// each of its items makes it forget the job, since no smaller chunk would help.
  void remember(std::uint64_t job, std::size_t items, const scratch_sample& seen);
  void forget(std::uint64_t job);
  [[nodiscard]] bool remembers_any() const { return remembers_any_; }
  [[nodiscard]] std::optional<scratch_history> history_of(std::uint64_t job) const;

  /// The most that a chunk could take, if a run needed nothing else.
  [[nodiscard]] std::size_t room() const;
  /// The most that a chunk can take without an allocation.
  [[nodiscard]] std::size_t capacity() const;
  /// Makes it at least this. Nothing may be running. Throws `errc::out_of_memory`.
  void reserve(std::size_t bytes);

  /// Frees the pool's idle blocks if a run that needs only this much of them would otherwise leave
  /// too little for as much scratch memory as a chunk has asked for before.
  void keep_room_beside(std::size_t device_bytes);
  /// Nothing may be running.
  void release() noexcept;
  [[nodiscard]] std::size_t held() const;
  /// By any one chunk so far.
  [[nodiscard]] std::size_t most_taken() const { return most_taken_; }

 private:
  void grow(std::size_t bytes, std::size_t total);
  /// At a chunk's first request: makes one block for all that the last chunk took, if it can.
  void join_blocks();
  bool free_finished_blocks();

  const backend& device_;
  memory_budget& budget_;
  block_pool& pool_;
  mutable std::mutex mutex_;
  std::vector<allocation> blocks_;
  std::size_t blocks_in_use_ = 0;  ///< By this chunk; they are the last ones.
  std::size_t offset_ = 0;         ///< Into the last block.
  std::size_t taken_ = 0;          ///< By this chunk.
  std::size_t last_taken_ = 0;     ///< By the one before, until this one asks.
  std::atomic<std::size_t> most_taken_{0};
  std::atomic<std::size_t> asked_{0};
  std::atomic<bool> has_refused_{false};
  std::unordered_map<std::uint64_t, scratch_history> histories_;
  std::atomic<bool> remembers_any_{false};
};

}  // namespace xferkit::detail
