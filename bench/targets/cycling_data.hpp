#pragma once

#include <xferkit/context.hpp>

#include <memory>
#include <vector>

#include "experiment.hpp"

namespace xferkit::targets {

/// The buffers of one y = f(x), in pageable memory.
struct map_buffers {
  float* x;
  float* y;
  std::size_t count;

  [[nodiscard]] any_job job() const;
};

/// The next buffers from 2 GiB of inputs and as much for outputs, so that no cache holds them.
[[nodiscard]] map_buffers next_buffers(std::size_t bytes);

/// `cudaMemcpy`, kernel, `cudaMemcpy`, for up to this many bytes.
class plain_map {
 public:
  explicit plain_map(std::size_t bytes);

  void operator()(const map_buffers& data) const;
  /// Throws unless the output is what this gives.
  void require_same(const map_buffers& data) const;
  /// Throws unless `run` gives that on the next buffers.
  void verify(std::size_t bytes, const std::function<void(const map_buffers&)>& run) const;

  [[nodiscard]] float* input() const { return input_.get(); }
  [[nodiscard]] float* output() const { return output_.get(); }

 private:
  std::shared_ptr<float> input_;
  std::shared_ptr<float> output_;
};

[[nodiscard]] std::shared_ptr<CUstream_st> non_blocking_stream();
void wait_for(stream_t stream);

}  // namespace xferkit::targets
