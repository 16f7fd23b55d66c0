#include "plan/policies/steps.hpp"

#include <algorithm>
#include <set>

#include "plan/policies/settings.hpp"
#include "platform/host_copy.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

std::vector<std::size_t> largest_buffers(const job_shape& shape, std::size_t most,
                                         bool (*matches)(const buffer_shape&)) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < shape.buffers.size(); ++i) {
    if (matches(shape.buffers[i])) positions.push_back(i);
  }
  std::stable_sort(positions.begin(), positions.end(), [&](std::size_t a, std::size_t b) {
    return shape.buffers[a].bytes > shape.buffers[b].bytes;
  });
  positions.resize(std::min(positions.size(), most));
  return positions;
}

void offer_packed(offer& made, const job_shape& shape, const device_info& device) {
  const std::vector<plan> packed = steps(made.plans.front(), shape, device).pack().taken();
  if (!packed.empty()) made.plans.push_back(with_packed_chunks(packed.front(), shape, device));
}

steps& steps::chunk() {
  const std::size_t bytes = from_.bytes("chunk").value_or(0);
  if (bytes == 0) return *this;
  // The link gains nothing from larger chunks than these. If a plan has them, it is for the kernel.
  const std::size_t for_link = staged_bytes(shape_) >= 1 * mib ? largest_staged_chunk : 32 * mib;
  const std::size_t largest =
      std::min(bytes > for_link ? too_large : for_link, shape_.most_chunk_bytes);
  const std::size_t smallest = std::max({default_chunk(shape_, device_, kernel_view::mapped) / 4,
                                         128 * kib, shape_.least_chunk_bytes});
  // Powers of two in their usual blocks, so that searches from different starts meet.
  const plan base = from_.without("block");
  const std::size_t below = floor_power_of_two(bytes - 1);
  const std::size_t above = 2 * floor_power_of_two(bytes);
  if (below >= smallest) plans_.push_back(base.with_bytes("chunk", below));
  if (above <= std::min(largest, shape_.split_bytes / 2))
    plans_.push_back(base.with_bytes("chunk", above));
  return *this;
}

schedule steps::settings_of(const plan& chosen) const {
  return read_schedule(chosen, shape_, device_, kernel_view::copied, 0);
}

// These settings each gain a few percent at best, so their combinations are not worth timing.
bool steps::may_vary(std::string_view key) const {
  const auto keys = {"cache", "depth", "ramp"};
  return std::none_of(keys.begin(), keys.end(),
                      [&](const char* other) { return other != key && from_.setting(other); });
}

// The way back to the default drops the setting, so that no plan has two spellings.
void steps::toggle(std::string_view key, std::size_t other_value) {
  if (!may_vary(key)) return;
  plans_.push_back(from_.setting(key) ? from_.without(key) : from_.with_number(key, other_value));
}

steps& steps::depth() {
  const schedule now = settings_of(from_);
  if (now.chunk_bytes != 0 && shape_.split_bytes / now.chunk_bytes > now.depth) {
    const bool is_usual = now.depth * now.chunk_bytes == usual_ring_bytes;
    toggle("depth", is_usual ? now.depth * 5 / 3 : std::max<std::size_t>(now.depth * 2 / 3, 4));
  }
  return *this;
}

steps& steps::cache() {
  if (!may_vary("cache") || !from_.setting("threads") || staged_bytes(shape_) < 1 * mib)
    return *this;
  const staging_cache usual = settings_of(from_.without("cache")).cache;
  for (const staging_cache other :
       {staging_cache::keep, staging_cache::demote, staging_cache::bypass}) {
    const bool useless =
        other == staging_cache::demote && (!can_demote() || staged_bytes(shape_) > 64 * mib);
    if (useless || other == settings_of(from_).cache) continue;
    plans_.push_back(
        other == usual ? from_.without("cache")
                       : from_.with("cache", staging_cache_names[static_cast<std::size_t>(other)]));
  }
  return *this;
}

steps& steps::threads() {
  const auto now = from_.number("threads");
  if (!now) return *this;
  const std::size_t usual = default_threads(shape_, device_);
  std::set<std::size_t> ladder{*now, usual, usual / 2,
                               std::min(2 * usual, useful_threads(shape_, device_))};
  if (usual >= 8 || usual == device_.threads) ladder.insert(usual * 3 / 4);
  ladder.erase(0);
  std::set<std::size_t> counts;
  const auto rung = ladder.find(*now);
  if (rung != ladder.begin()) counts.insert(*std::prev(rung));
  if (std::next(rung) != ladder.end()) counts.insert(*std::next(rung));
  // Working alone saves the handover altogether, so the counts between say nothing about it.
  if (staged_bytes(shape_) <= 1 * mib && *now != 1) counts.insert(1);
  for (const std::size_t count : counts) plans_.push_back(from_.with_number("threads", count));
  return *this;
}

steps& steps::ramp() {
  if (from_.bytes("chunk").value_or(0) != 0 && shape_.split_bytes >= 8 * mib) toggle("ramp", 0);
  return *this;
}

steps& steps::gather() {
  constexpr std::size_t worth_a_call = 4 * kib;
  const auto largest =
      largest_buffers(shape_, 1, [](const buffer_shape& each) { return each.piece_bytes != 0; });
  if (largest.empty() || from_.setting("gather")) return *this;
  const buffer_shape& buffer = shape_.buffers[largest.front()];
  if (buffer.memory == memory_kind::pinned) {
    const std::size_t threads = usual_staging_threads(buffer.bytes, device_.threads);
    plans_.push_back(needs_staging(buffer)
                         ? from_.with("gather", "kernel")
                         : from_.with("gather", "threads").with_number("threads", threads));
  }
  if (!needs_staging(buffer) && buffer.piece_bytes >= worth_a_call)
    plans_.push_back(from_.with("gather", "strides"));
  return *this;
}

steps& steps::pack() {
  if (!device_.capabilities.mapping || from_.setting("via")) return *this;
  const auto packed = packed_buffers(from_, shape_);
  const auto could_gain = [](const buffer_shape& buffer) {
    return moves(buffer) && is_input(buffer) && buffer.packable && buffer.bytes >= 1 * mib;
  };
  for (const std::size_t position : largest_buffers(shape_, 3, could_gain)) {
    std::set<std::size_t> changed(packed.begin(), packed.end());
    if (changed.erase(position) == 0) changed.insert(position);
    std::vector<std::string> listed;
    listed.reserve(changed.size());
    for (const std::size_t each : changed) listed.push_back(std::to_string(each + 1));
    plans_.push_back(listed.empty() ? from_.without("pack")
                                    : from_.with("pack", join(listed, "+")));
  }
  return *this;
}

}  // namespace xferkit::detail
