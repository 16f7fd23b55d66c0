#include "tune/verify/inputs.hpp"

#include <algorithm>
#include <cstring>

#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

bool is_constant(const bound_buffer& buffer, std::size_t items, engine& machine) {
  const std::size_t size = buffer.declared->element.size;
  const std::size_t step = round_up(64 * kib, size);
  const byte_span span = buffer.part(0, items);
  std::vector<std::byte> value;
  std::vector<std::byte> mirror;
  bool constant = true;
  const auto inspect = [&](const std::byte* data, std::size_t /*done*/, std::size_t bytes) {
    if (buffer.memory == memory_kind::device) {
      mirror.resize(bytes);
      machine.copier.copy_unordered(mirror.data(), data, bytes);
      data = mirror.data();
    }
    if (value.empty()) value.assign(data, data + size);
    constant = constant && std::memcmp(data, value.data(), size) == 0 &&
               std::memcmp(data, data + size, bytes - size) == 0;
  };
  for (std::size_t at = span.first; constant && at < span.last; at += step) {
    buffer.data.for_each_stretch(at, std::min(step, span.last - at), inspect);
  }
  return constant;
}

}  // namespace

bool inputs_are_constant(const bound_job& job, engine& machine) {
  const auto holds_input = [](const bound_buffer& buffer) {
    return buffer.is_input() && buffer.bytes != 0;
  };
  const bool any_split =
      std::any_of(job.buffers.begin(), job.buffers.end(),
                  [&](const auto& buffer) { return holds_input(buffer) && buffer.is_split(); });
  bool any_input = false;
  for (const bound_buffer& buffer : job.buffers) {
    if (!holds_input(buffer) || buffer.is_split() != any_split) continue;
    if (!is_constant(buffer, job.items, machine)) return false;
    any_input = true;
  }
  return any_input;
}

}  // namespace xferkit::detail
