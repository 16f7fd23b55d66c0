#include <xferkit/chunk.hpp>
#include <xferkit/error.hpp>

#include "memory/scratch_source.hpp"

namespace xferkit {

void* chunk::take_scratch(std::size_t count, std::size_t element_size) const {
  if (scratch_ == nullptr)
    throw error(errc::invalid_argument, "only a context's chunks have scratch memory");
  return scratch_->take(count, element_size);
}

}  // namespace xferkit
