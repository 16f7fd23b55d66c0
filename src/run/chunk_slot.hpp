#pragma once

#include <vector>

#include "memory/scratch.hpp"
#include "run/run_state.hpp"
#include "transfer/segment.hpp"

namespace xferkit::detail {

/// One chunk on its way through the device. It knows where the kernel sees each buffer, and so what
/// must move before and after the function; `pipeline` decides when.
class chunk_slot final : public kernel_call {
 public:
  chunk_slot(const backend& device, scratch& temporaries, std::size_t number);

  /// Takes on a chunk. The first one that the device takes also brings the whole buffers.
  void assign(run_state& run, std::size_t chunk_index, bool first);

  void list_uploads(std::vector<segment>& segments);
  /// Queues the function on the compute queue, between what prepares and what counts its results.
  void launch();
  /// If the job appends, the compute queue's work must have ended.
  void list_downloads(std::vector<segment>& segments);
  /// Hands the partial results over, once the downloads have ended.
  void retire();

  [[nodiscard]] std::size_t chunk_index() const { return index_; }
  [[nodiscard]] event computed() const { return computed_; }

  void invoke() override;

 private:
  struct part_view {
    byte_span span;
    std::byte* first = nullptr;  ///< Where the kernel sees the span's first byte.
    unsigned long long heap_count = 0;
  };

  [[nodiscard]] segment segment_for(std::size_t buffer) const;
  [[nodiscard]] unsigned long long* host_count(std::size_t buffer);
  [[nodiscard]] std::vector<written_window> written_windows() const;

  const backend& device_;
  scratch& scratch_;
  std::size_t number_;
  event computed_;

  run_state* run_ = nullptr;
  std::size_t index_ = 0;
  bool first_ = false;
  chunk part_;
  std::vector<part_view> views_;
  std::vector<argument> arguments_;
  partial_results partials_;
};

}  // namespace xferkit::detail
