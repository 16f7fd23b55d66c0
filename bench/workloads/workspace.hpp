#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace xferkit::bench {

/// Throws `std::runtime_error` unless the status is success.
void check(cudaError_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

[[nodiscard]] std::shared_ptr<std::byte> allocate_device(std::size_t bytes);

/// The address at which a kernel sees pinned memory.
[[nodiscard]] std::byte* mapped(std::byte* pinned);

class event {
 public:
  event();

  void record(cudaStream_t stream) const;
  /// Later work on the stream waits for the last `record`.
  void hold_back(cudaStream_t stream) const;
  [[nodiscard]] bool happened() const;

 private:
  std::shared_ptr<CUevent_st> handle_;
};

/// The streams and memory of the hand-written variants. Pinning is slow, so each variant takes over
/// the memory of the one before it.
class workspace {
 public:
  workspace();

  [[nodiscard]] cudaStream_t upload() const { return upload_.get(); }
  [[nodiscard]] cudaStream_t compute() const { return compute_.get(); }
  [[nodiscard]] cudaStream_t download() const { return download_.get(); }

  /// The memory stays valid until `rewind`.
  [[nodiscard]] std::byte* device(std::size_t bytes);
  [[nodiscard]] std::byte* pinned(std::size_t bytes);
  void rewind();

  /// Overwrites what was handed out, so that an earlier run's bytes cannot hide a missing wait.
  void poison() const;

 private:
  class pool {
   public:
    using allocator = std::shared_ptr<std::byte> (*)(std::size_t);

    explicit pool(allocator allocate) : allocate_(allocate) {}
    std::byte* take(std::size_t bytes);
    void rewind() { taken_ = 0; }

    template <class Visit>
    void for_each_taken(Visit visit) const {
      for (std::size_t i = 0; i < taken_; ++i) visit(blocks_[i].data.get(), blocks_[i].used);
    }

   private:
    struct block {
      std::shared_ptr<std::byte> data;
      std::size_t capacity = 0;
      std::size_t used = 0;
    };

    allocator allocate_;
    std::vector<block> blocks_;
    std::size_t taken_ = 0;
  };

  std::shared_ptr<CUstream_st> upload_;
  std::shared_ptr<CUstream_st> compute_;
  std::shared_ptr<CUstream_st> download_;
  pool device_;
  pool pinned_;
};

}  // namespace xferkit::bench
