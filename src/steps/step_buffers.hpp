#pragma once

#include <optional>
#include <vector>

#include "run/aligned_bytes.hpp"
#include "steps/step_layout.hpp"

namespace xferkit::detail {

/// Partial results of the last step, by their numbers.
struct partial_range {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The buffers of a job with steps, in the memory of one run. It knows where their rows are, and so
/// what must move for the wavefront's stretches. Its own copies go on the compute queue.
class step_buffers {
 public:
  /// All three must outlive it.
  step_buffers(const bound_job& job, const step_layout& laid, const backend& device);

  void attach(std::byte* device_memory) { memory_ = device_memory; }

  /// The run's `first` part also brings the whole buffers.
  void list_uploads(const std::vector<row_stretch>& arriving, bool first,
                    std::vector<segment>& uploads);
  /// Copies what has arrived of each state to its other side. So every step finds the ghosts, and
  /// what no step writes keeps its value.
  void fill_second_sides(const std::vector<row_stretch>& arriving, bool first);
  /// Where a halo of these rows passes an end of the ring, has its rows copied beside their own.
  void wrap_halos(const row_stretch& rows);
  /// Gets the buffers ready for a call. Without the number of a `partial` result, that is ignored.
  void prepare_call(const row_stretch& rows, std::optional<std::size_t> partial,
                    std::vector<argument>& arguments);
  void list_downloads(const std::vector<row_stretch>& leaving, partial_range partials, bool last,
                      std::vector<segment>& downloads);
  /// Adds partial results that have come down to the totals, and after the `last` delivers those.
  void combine(partial_range partials, bool last);

 private:
  [[nodiscard]] std::byte* device_bytes(std::size_t offset) const { return memory_ + offset; }
  /// Where a side of a buffer has the first row of `rows`.
  [[nodiscard]] std::byte* row_at(std::size_t buffer, std::size_t side,
                                  const row_stretch& rows) const;
  /// Where a side of a buffer that is not in a ring has the byte at `offset`.
  [[nodiscard]] std::byte* byte_at(std::size_t buffer, std::size_t side, std::size_t offset) const;
  [[nodiscard]] std::byte* device_partial(std::size_t buffer, std::size_t number) const;
  [[nodiscard]] std::byte* host_partial(std::size_t buffer, std::size_t number);

  /// Those of `rows` that a buffer has.
  [[nodiscard]] row_stretch clipped(std::size_t buffer, row_stretch rows) const;
  [[nodiscard]] segment segment_of(std::size_t buffer, std::size_t offset, std::size_t bytes,
                                   std::byte* window) const;
  void add_bytes(std::size_t buffer, std::size_t side, std::size_t offset, std::size_t bytes,
                 std::byte* window, std::vector<segment>& segments) const;
  void add_rows(std::size_t buffer, std::size_t side, const row_stretch& rows,
                std::vector<segment>& segments) const;
  void add_whole(std::size_t buffer, std::size_t side, std::vector<segment>& segments) const;

  void copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes);
  /// For small copies that do not depend on each other.
  void copy_soon(std::byte* to, std::byte* from, std::size_t bytes);
  void launch_copies();
  void wrap_halo(std::size_t buffer, std::size_t side, const row_stretch& rows);
  [[nodiscard]] argument argument_for(std::size_t buffer, const row_stretch& rows,
                                      std::size_t partial);

  const bound_job& job_;
  const step_layout& laid_;
  const backend& device_;
  std::vector<box_copy> copies_;
  std::byte* memory_ = nullptr;
  aligned_bytes results_;  ///< Sets of `reduce` results, numbered like the partials on the device.
};

/// Gives each `reduce` target its identity, as a job without items does.
void deliver_identities(const bound_job& job);

}  // namespace xferkit::detail
