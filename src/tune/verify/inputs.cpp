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
  std::vector<std::byte> store;
  for (std::size_t at = span.first; at < span.last; at += step) {
    const std::size_t bytes = std::min(step, span.last - at);
    const std::byte* const data =
        readable_piece(buffer, buffer.memory == memory_kind::device, at, bytes, store, machine);
    if (value.empty()) value.assign(data, data + size);
    if (std::memcmp(data, value.data(), size) != 0 ||
        std::memcmp(data, data + size, bytes - size) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

void read_kept(const bound_buffer& source, std::size_t offset, std::size_t bytes, std::byte* copy,
               engine& machine) {
  source.kept().for_each(offset, offset + bytes,
                         [&](const std::byte* on_device, std::size_t at, std::size_t length) {
                           machine.copier.copy_unordered(copy + (at - offset), on_device, length);
                         });
}

const std::byte* readable_piece(const located_view& source, bool on_device, std::size_t offset,
                                std::size_t bytes, std::vector<std::byte>& store, engine& machine) {
  if (!on_device && source.data.is_dense()) return source.data.at(offset);
  store.resize(std::max(store.size(), bytes));
  const view shifted(reinterpret_cast<std::byte*>(address_of(store.data()) - offset));
  machine.copier.copy_unordered({shifted}, source, offset, bytes);
  return store.data();
}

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
