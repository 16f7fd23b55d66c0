#include "tune/verify/inputs.hpp"

#include <algorithm>
#include <cstring>

#include "transfer/pack.hpp"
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
      machine.device.queues->copy_now(mirror.data(), data, bytes);
      data = mirror.data();
    }
    if (value.empty()) value.assign(data, data + size);
    constant = constant && std::memcmp(data, value.data(), size) == 0 &&
               std::memcmp(data, data + size, bytes - size) == 0;
  };
  for (std::size_t at = span.first; constant && at < span.last; at += step) {
    buffer.rows.for_each_stretch(at, std::min(step, span.last - at), inspect);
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

void mark_packable(const bound_job& job, engine& machine, job_shape& shape) {
  machine.device.queues->wait_for_default_streams();
  constexpr std::size_t samples = 16;
  std::vector<std::byte> packed(tile_bytes);
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    const byte_span span = buffer.part(0, job.items);
    const std::size_t tiles = span.size() / tile_bytes;
    if (!buffer.is_input() || buffer.is_resident() || !buffer.rows.contiguous() || tiles < samples)
      continue;
    double kept = 0;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      packed_tile tile{};
      pack_tiles(packed.data(), buffer.rows.at(span.first + tiles * sample / samples * tile_bytes),
                 &tile, 1, pack_word_for(buffer.declared->element.size));
      kept += static_cast<double>(tile.packed_bytes) / tile.word_bytes;
    }
    shape.buffers[i].packable = kept <= 0.9 * samples;
  }
}

}  // namespace xferkit::detail
