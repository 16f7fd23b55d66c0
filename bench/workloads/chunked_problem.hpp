#pragma once

#include <cstddef>
#include <vector>

#include "baselines.hpp"

namespace xferkit::bench {

/// A copy between host and device that belongs to one chunk.
struct transfer {
  std::byte* host;
  std::byte* device;
  std::size_t bytes;
  std::size_t chunk;
};

/// A problem cut into chunks. The device holds the whole arrays, so no chunk waits for room there.
class chunked_problem {
 public:
  /// No transfer is longer than `transfer_limit`.
  chunked_problem(const resources& given, std::size_t chunk_bytes, bool ramp,
                  std::size_t transfer_limit);

  [[nodiscard]] const std::vector<transfer>& uploads() const { return uploads_; }
  [[nodiscard]] const std::vector<transfer>& downloads() const { return downloads_; }
  [[nodiscard]] std::size_t chunks() const { return chunks_.size(); }
  /// How many of the uploads a chunk needs, counted from the first; at least 1.
  [[nodiscard]] std::size_t uploads_needed(std::size_t index) const {
    return chunks_[index].uploads_needed;
  }

  /// Queues a copy from pinned memory.
  void upload(const transfer& up, const std::byte* source) const;

  /// Queues a chunk's kernel to start once `uploaded` has happened.
  void launch(std::size_t index, const event& uploaded) const;

  /// Queues a copy to pinned memory. The transfer's chunk must have been launched.
  void download(const transfer& down, std::byte* target) const;

  /// Waits for everything that was queued, and adds up the chunks' sums.
  void finish() const;

 private:
  struct part {
    std::size_t begin;
    std::size_t count;
    addresses at;
    std::size_t uploads_needed;
    event computed;
  };

  void add_chunk(std::size_t begin, std::size_t count, const addresses& device);

  void add_transfers(std::vector<transfer>& list, const transfer& whole) const;

  const problem& task_;
  workspace& space_;
  std::size_t transfer_limit_;
  std::vector<part> chunks_;
  std::vector<transfer> uploads_;
  std::vector<transfer> downloads_;
  std::byte* partials_ = nullptr;
};

}  // namespace xferkit::bench
