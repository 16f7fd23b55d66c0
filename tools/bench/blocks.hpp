#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace xferkit::microbench {

enum class memory { pageable, pinned, write_combined, registered, managed, device };

[[nodiscard]] std::string_view to_string(memory kind);

using block = std::shared_ptr<std::byte>;

/// Pageable memory comes with its pages faulted in, and needs no GPU. Managed memory is held to the
/// library's budget. Throws `error`.
[[nodiscard]] block allocate(memory kind, std::size_t bytes);

/// Ordinary memory, faulted in, that shares no page with any other.
[[nodiscard]] block allocate_whole_pages(std::size_t bytes);
/// Registers `pages` for as long as the result lives.
[[nodiscard]] block register_pages(block pages, std::size_t bytes);

/// The address at which kernels see pinned, write-combined or registered memory.
[[nodiscard]] std::byte* mapped_address(std::byte* host);

/// Keeps a block from one benchmark to the next, since pinning takes longer than measuring.
class reused_block {
 public:
  /// Valid until the next call.
  [[nodiscard]] std::byte* get(memory kind, std::size_t bytes);

 private:
  block held_;
  memory kind_ = memory::pageable;
  std::size_t bytes_ = 0;
};

}  // namespace xferkit::microbench
