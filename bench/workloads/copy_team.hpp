#pragma once

#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace xferkit::bench {

struct copy_block {
  std::byte* target;
  const std::byte* source;
  std::size_t bytes;
};

/// A fixed list of host copies, cut into pieces that any thread may claim. Each run opens all of
/// the blocks, in order, and waits for them to finish before the next run starts.
class copy_queue {
 public:
  /// With `streaming`, the stores bypass the caches.
  copy_queue(const std::vector<copy_block>& blocks, bool streaming);

  [[nodiscard]] std::size_t blocks() const { return progress_.size(); }
  void open(std::size_t block);
  /// Only meaningful once the block has been opened in this run.
  [[nodiscard]] bool finished(std::size_t block) const;

  /// Copies one piece, unless none is open.
  bool help();
  /// Opens every block, and helps until all have finished.
  void copy_all();

 private:
  struct piece {
    copy_block part;
    std::size_t block;
  };
  struct alignas(64) block_progress {
    std::size_t pieces = 0;
    std::atomic<std::size_t> unfinished = 0;
  };

  std::vector<piece> pieces_;
  std::vector<block_progress> progress_;
  bool streaming_;
  // They count on across runs, so a slow thread can never claim a piece of an earlier run.
  alignas(64) std::atomic<std::size_t> opened_ = 0;
  alignas(64) std::atomic<std::size_t> claimed_ = 0;
};

/// Threads that help two queues, the first in preference. They never sleep, which gives a variant
/// its best time, and they end with this object, so no other variant competes with them.
class copy_team {
 public:
  copy_team(std::size_t workers, copy_queue& first, copy_queue& second);
  copy_team(const copy_team&) = delete;
  copy_team& operator=(const copy_team&) = delete;
  ~copy_team();

  [[nodiscard]] bool empty() const { return threads_.empty(); }

 private:
  void stop();

  alignas(64) std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace xferkit::bench
