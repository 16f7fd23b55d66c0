#pragma once

#include <cstddef>

namespace xferkit::detail {

/// What stands behind `chunk::scratch`.
class scratch_source {
 public:
  virtual void* take(std::size_t count, std::size_t element_size) = 0;

 protected:
  ~scratch_source() = default;
};

}  // namespace xferkit::detail
