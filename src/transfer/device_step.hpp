#pragma once

#include <optional>

#include "device/backend.hpp"
#include "transfer/profile.hpp"
#include "transfer/view.hpp"

namespace xferkit::detail {

/// One side of a copy that the device makes.
struct copy_side {
  view data;
  std::size_t offset = 0;
  bool pageable = false;  ///< Then only CUDA's own copies reach it. Parts may still be pinned.
};

/// Whether the device has the kernels that gather and scatter, and they reach pinned memory.
[[nodiscard]] inline bool can_gather(const device_description& device) {
  return device.runs_own_kernels && device.capabilities.mapping;
}

/// Collects a device's steps in as few as it can, until they are added to a queue.
class step_lister {
 public:
  explicit step_lister(linked_device device) : device_(device) {}

  /// From now on, a list that grows long is added to this queue.
  void overflow_into(queue on) { overflow_ = on; }
  /// The next `count` pieces take one launch, which lists them in this pinned memory.
  void use_table(std::byte* pinned, std::size_t count) {
    table_ = pinned;
    table_count_ = count;
  }
  void clear();

  void list(device_step step);
  void raise(flag& counter, std::uint32_t value) { list(handshake{&counter, value}); }
  void await(const flag& counter, std::uint32_t value);
  /// A copy between two views. A kernel gathers and scatters if `by_kernel`; otherwise the copy
  /// engines get a step for each stretch, or for each group of rows or slices. Keep pins steady
  /// from here until it has been added, if a side is pageable.
  void copy(const copy_side& to, const copy_side& from, std::size_t bytes, bool by_kernel);

  /// Both empty the list.
  void add_each(queue on);
  /// No other thread's work comes between the steps that touch the device's memory.
  void add_as_one(queue on);

 private:
  [[nodiscard]] engine_copy next_rows(const copy_side& to, const copy_side& from, std::size_t done,
                                      std::size_t left) const;
  void copy_by_engines(const copy_side& to, const copy_side& from, std::size_t bytes);
  template <class Step>
  Step& step_to_join(std::optional<std::size_t>& open);
  void copy_piece(std::byte* to, const std::byte* from, std::size_t bytes);

  linked_device device_;
  std::optional<queue> overflow_;
  device_steps steps_;
  std::byte* table_ = nullptr;
  std::size_t table_count_ = 0;
  // The steps that further pieces and boxes may join.
  std::optional<std::size_t> open_pieces_;
  std::optional<std::size_t> open_boxes_;
};

}  // namespace xferkit::detail
