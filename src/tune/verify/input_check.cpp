#include "tune/verify/input_check.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "platform/trace_range.hpp"
#include "tune/verify/inputs.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t piece_bytes = 8 * mib;

}  // namespace

input_check::input_check(working_copy& data, const schedule& planned, engine& machine)
    : data_(data), machine_(machine) {
  const layout laid = check_schedule(data.job(), planned, machine);
  bounds_ = laid.bounds;
  for (std::size_t i = 0; i < laid.buffers.size(); ++i) {
    const bound_buffer& buffer = data.job().buffers[i];
    const bool in_place =
        !buffer.needs_window() &&
        (!laid.buffers[i].window || laid.host_callers != 0 || buffer.is_partly_kept());
    if (buffer.is_written() || buffer.bytes == 0 || !in_place || data.is_shielded(i)) continue;
    (try_shield(i, planned) ? shielded_ : unchecked_).push_back(i);
  }
}

// A shield takes memory from the run, and that of a kept part changes where the job is cut.
bool input_check::try_shield(std::size_t buffer, const schedule& planned) try {
  if (!data_.shield(buffer)) return false;
  bounds_ = check_schedule(data_.job(), planned, machine_).bounds;
  return true;
} catch (const error& failure) {
  if (data_.is_shielded(buffer)) data_.unshield(buffer);
  if (failure.code() != errc::out_of_memory) throw;
  return false;
}

input_check::~input_check() {
  for (const std::size_t buffer : shielded_) data_.unshield(buffer);
}

void input_check::keep_shields(const std::vector<std::size_t>& buffers) {
  for (const std::size_t buffer : buffers) {
    shielded_.erase(std::remove(shielded_.begin(), shielded_.end(), buffer), shielded_.end());
  }
}

bool input_check::differs(const bound_buffer& original, const located_view& seen, bool on_device,
                          std::size_t first_item) {
  const byte_span span = original.part(first_item, data_.job().items);
  std::vector<std::byte> original_store;
  std::vector<std::byte> seen_store;
  std::atomic<bool> changed{false};
  for (std::size_t at = span.first, bytes = 0; at < span.last && !changed; at += bytes) {
    bytes = std::min(piece_bytes, span.last - at);
    const std::byte* const before =
        readable_piece(original, original.is_on_device() || original.is_partly_kept(), at, bytes,
                       original_store, machine_);
    read_kept(original, at, bytes, original_store.data(), machine_);
    const std::byte* const after = readable_piece(seen, on_device, at, bytes, seen_store, machine_);
    machine_.workers.parallel_for(bytes, 128 * kib, [&](std::size_t first, std::size_t count) {
      if (std::memcmp(before + first, after + first, count) != 0) changed = true;
    });
  }
  return changed;
}

std::vector<std::size_t> input_check::overwritten(const std::vector<std::byte*>& windows) {
  const trace_range traced("compare inputs");
  const std::size_t last_begin = bounds_.size() > 1 ? bounds_[bounds_.size() - 2] : 0;
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < data_.job().buffers.size(); ++i) {
    const bound_buffer& original = data_.original().buffers[i];
    const bound_buffer& used = data_.job().buffers[i];
    bool changed = false;
    // The shield of a kept part is host memory, so the function has seen a window.
    if (std::count(shielded_.begin(), shielded_.end(), i) != 0 && !original.is_partly_kept()) {
      changed = differs(original, used, used.is_on_device(), 0);
    } else if (i < windows.size() && windows[i] != nullptr && used.is_input() &&
               !used.is_resident()) {
      const std::size_t first = used.part(last_begin, data_.job().items).first;
      changed =
          differs(original, {view(reinterpret_cast<std::byte*>(address_of(windows[i]) - first))},
                  true, last_begin);
    }
    if (changed) found.push_back(i);
  }
  return found;
}

}  // namespace xferkit::detail
