#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>

#include "interpreter.hpp"

namespace xferkit::python {

using memory_block = nb::ndarray<nb::numpy, std::uint8_t>;

/// Ordinary memory for results on the host. A new page costs more to fault in than to fill, so the
/// blocks of dropped results are used again. They are not pinned, so they behave as any other array
/// does, also in a forked child. Every method needs the GIL.
class result_pool : public std::enable_shared_from_this<result_pool> {
 public:
  /// Beyond `limit` bytes, the blocks that have been idle longest are freed.
  explicit result_pool(std::size_t limit) : limit_(limit) {}

  /// The block comes back when Python drops the array, or is freed if the pool is gone by then.
  [[nodiscard]] memory_block take(std::size_t bytes);
  [[nodiscard]] std::size_t idle_bytes() const { return idle_bytes_; }
  void shrink_to(std::size_t bytes);

 private:
  struct block {
    std::unique_ptr<void, void (*)(void*)> data{nullptr, std::free};
    std::size_t bytes = 0;
  };

  void give_back(block used);

  std::size_t limit_;
  std::size_t idle_bytes_ = 0;
  std::list<block> idle_;  ///< The oldest first.
  std::multimap<std::size_t, std::list<block>::iterator> by_size_;
};

}  // namespace xferkit::python
