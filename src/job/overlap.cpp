#include "job/overlap.hpp"

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

/// Equally long stretches of addresses, a fixed distance apart.
struct footprint {
  std::uintptr_t start = 0;
  std::size_t length = 0;
  std::size_t pitch = 0;
  std::size_t rows = 0;

  [[nodiscard]] std::uintptr_t end() const { return start + (rows - 1) * pitch + length; }
};

footprint footprint_of(const void* data, std::size_t bytes) {
  return {address_of(data), bytes, bytes, bytes == 0 ? 0U : 1U};
}

footprint footprint_of(const bound_buffer& buffer, std::size_t items) {
  const byte_span span = buffer.part(0, items);
  const std::byte* first = buffer.data.at(span.first);
  const auto& rows = buffer.data.gaps();
  if (!rows) return footprint_of(first, span.size());
  return {address_of(first), rows->bytes, rows->pitch, span.size() / rows->bytes};
}

bool intersect(footprint a, footprint b) {
  if (a.rows == 0 || b.rows == 0 || a.end() <= b.start || b.end() <= a.start) return false;
  while (a.rows != 0 && b.rows != 0) {
    footprint& lower = a.start <= b.start ? a : b;
    if (lower.start + lower.length > std::max(a.start, b.start)) return true;
    lower.start += lower.pitch;
    --lower.rows;
  }
  return false;
}

}  // namespace

void check_overlaps(const bound_job& job) {
  for (const bound_buffer& written : job.buffers) {
    if (!written.is_written()) continue;
    const footprint target = footprint_of(written, job.items);
    for (const bound_buffer& other : job.buffers) {
      const auto refuse = [&](const char* what, const char* remedy) {
        throw buffer_error(errc::invalid_argument, *job.source, *written.declared,
                           std::string("it is written, and overlaps ") + what + "buffer " +
                               buffer_label(*job.source, *other.declared) + remedy);
      };
      if (&other != &written && intersect(target, footprint_of(other, job.items))) {
        refuse("", "; to work in place, declare the memory once, as inout");
      }
      const offset_list& offsets = other.declared->offsets;
      if (intersect(target, footprint_of(offsets.data, offsets.count * offsets.width))) {
        refuse("the offsets of ", "");
      }
    }
  }
}

}  // namespace xferkit::detail
