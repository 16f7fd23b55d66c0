#pragma once

#include <vector>

#include "tune/verify/working_copy.hpp"

namespace xferkit::detail {

/// Finds out, in one run and on copies, whether a function writes to its `in` buffers.
class input_check {
 public:
  /// Shields the inputs that the function would see in place under this schedule.
  input_check(working_copy& data, const schedule& planned, engine& machine);
  input_check(const input_check&) = delete;
  input_check& operator=(const input_check&) = delete;
  /// Takes those shields away again, except the ones that `keep_shields` has kept.
  ~input_check();

  /// After the run. `windows` says by buffer where its last chunk was shown the other inputs, and
  /// may be empty.
  [[nodiscard]] std::vector<std::size_t> overwritten(const std::vector<std::byte*>& windows);
  void keep_shields(const std::vector<std::size_t>& buffers);
  /// The inputs for whose copies there was no memory.
  [[nodiscard]] const std::vector<std::size_t>& unchecked() const { return unchecked_; }
  /// Where the run is cut.
  [[nodiscard]] const std::vector<std::size_t>& bounds() const { return bounds_; }

 private:
  [[nodiscard]] bool try_shield(std::size_t buffer, const schedule& planned);
  [[nodiscard]] bool differs(const bound_buffer& original, const located_view& seen, bool on_device,
                             std::size_t first_item);

  working_copy& data_;
  engine& machine_;
  std::vector<std::size_t> bounds_;
  std::vector<std::size_t> shielded_;
  std::vector<std::size_t> unchecked_;
};

}  // namespace xferkit::detail
