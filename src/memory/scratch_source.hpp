#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>

namespace xferkit::detail {

/// What stands behind `chunk::scratch`.
class scratch_source {
 public:
  virtual void* take(std::size_t count, std::size_t element_size) = 0;

  /// The chunk, with its scratch memory coming from here.
  [[nodiscard]] chunk serving(chunk part) {
    part.scratch_ = this;
    return part;
  }

 protected:
  ~scratch_source() = default;
};

}  // namespace xferkit::detail
