#pragma once

#include <vector>

#include "run/function_call.hpp"
#include "transfer/request.hpp"
#include "transfer/segment.hpp"

namespace xferkit::detail {

/// One chunk on its way through the device. It knows where the kernel sees each buffer, and so what
/// must move before and after the function; the mover decides when.
class chunk_slot {
 public:
  chunk_slot(const backend& device, spilling_scratch& temporaries, run_state& run,
             std::size_t number)
      : device_(device), run_(&run), number_(number), call_(device, temporaries, run) {}

  /// Takes on a chunk. The first one that the device takes also brings the whole buffers.
  void assign(std::size_t chunk_index, bool first);

  void list_uploads(std::vector<segment>& segments);
  /// Queues the function on the compute queue, between what prepares and what counts its results.
  void launch();
  /// If the job appends, the compute queue's work must have ended.
  void list_downloads(std::vector<segment>& segments);

  [[nodiscard]] std::size_t chunk_index() const { return index_; }

 private:
  struct part_view {
    byte_span span;
    std::byte* first = nullptr;  ///< Where the kernel sees the span's first byte.
    bool in_window = false;
    unsigned long long heap_count = 0;
    std::vector<copy_leg> legs = {};  ///< From the host to the window, if it is reordered.
  };

  [[nodiscard]] segment segment_for(std::size_t buffer) const;
  /// Adds a buffer's segment, or its pieces if the buffer is reordered or partly kept.
  void add_pieces(std::size_t buffer, const segment& moved, std::vector<segment>& segments) const;
  /// Queues the moves between windows and their `landing`.
  void rearrange(direction way) const;
  [[nodiscard]] unsigned long long* host_count(std::size_t buffer);
  [[nodiscard]] std::vector<written_window> written_windows() const;

  const backend& device_;
  run_state* run_;
  std::size_t number_;

  function_call call_;
  std::size_t index_ = 0;
  bool first_ = false;
  std::vector<part_view> views_;
};

}  // namespace xferkit::detail
