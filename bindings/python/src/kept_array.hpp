#pragma once

#include <xferkit/kept.hpp>

#include "session.hpp"

namespace xferkit::python {

/// The part of a dense host array that stays on the device.
class kept_array {
 public:
  /// Without `most_bytes`, as much as fits.
  kept_array(session& owner, const array& host, std::optional<std::size_t> most_bytes);
  kept_array(const kept_array&) = delete;
  kept_array& operator=(const kept_array&) = delete;
  ~kept_array();

  [[nodiscard]] detail::device_copy& copy() const { return *copy_; }

 private:
  std::unique_ptr<detail::device_copy> copy_;
};

void define_kept_arrays(nb::module_& module);

}  // namespace xferkit::python
