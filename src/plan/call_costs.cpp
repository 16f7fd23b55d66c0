#include "plan/call_costs.hpp"

#include <algorithm>
#include <cmath>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

/// Sizes within this factor say nothing about each other's slope.
constexpr double alike = 1.5;

double bytes_of(const call_time& call) {
  return static_cast<double>(call.chunk_bytes);
}

}  // namespace

bool call_costs::add(const call_time& call) {
  constexpr double waiting_seconds = 8e-6;  // What it takes to see that work has ended.
  constexpr double hidden_seconds = 20e-6;  // The link has that much queued while the host is away.
  const std::size_t size = floor_power_of_two(call.chunk_bytes);
  const bool is_first = (tried_ & size) == 0;
  tried_ |= size;
  const bool kept_the_host = call.host_seconds > std::max(call.seconds / 2, hidden_seconds);
  if (call.chunk_bytes == 0 || (is_first && kept_the_host)) return false;

  const call_time seen{call.chunk_bytes, std::max(call.seconds - waiting_seconds, 1e-6),
                       std::max(call.host_seconds - hidden_seconds, 0.0)};
  auto place = std::find_if(calls_.begin(), calls_.end(),
                            [&](const call_time& each) { return each.chunk_bytes >= size; });
  if (place == calls_.end() || floor_power_of_two(place->chunk_bytes) != size) {
    calls_.insert(place, seen);
  } else if (seen.seconds / bytes_of(seen) < place->seconds / bytes_of(*place)) {
    *place = seen;
  }
  // Noise only adds time, and no chunk costs more than a larger one.
  for (std::size_t i = calls_.size() - 1; i > 0; --i) {
    calls_[i - 1].seconds = std::min(calls_[i - 1].seconds, calls_[i].seconds);
    calls_[i - 1].host_seconds = std::min(calls_[i - 1].host_seconds, calls_[i].host_seconds);
  }
  return true;
}

bool call_costs::knows(std::size_t chunk_bytes) const {
  return std::any_of(calls_.begin(), calls_.end(), [&](const call_time& each) {
    const double ratio = bytes_of(each) / static_cast<double>(chunk_bytes);
    return ratio < alike && ratio > 1 / alike;
  });
}

const call_time* call_costs::before_largest() const {
  const auto found = std::find_if(calls_.rbegin(), calls_.rend(), [&](const call_time& each) {
    return alike * bytes_of(each) <= bytes_of(calls_.back());
  });
  return found != calls_.rend() ? &*found : nullptr;
}

std::size_t call_costs::reach(bool slowly) const {
  if (calls_.empty()) return 0;
  const call_time& largest = calls_.back();
  if (!slowly) return saturating_multiply(largest.chunk_bytes, 32);
  const call_time* const before = before_largest();
  if (before == nullptr) return 2 * largest.chunk_bytes;
  // 0 if a call costs the same at both sizes, and 1 if an item does.
  const double exponent =
      std::log(largest.seconds / before->seconds) / std::log(bytes_of(largest) / bytes_of(*before));
  if (exponent > 0.9) return largest.chunk_bytes;
  return largest.chunk_bytes * (exponent > 0.3 ? 2 : 4);
}

double call_costs::cost_at(double bytes, double call_time::*cost) const {
  if (calls_.empty()) return 0;
  const auto on_line = [&](const call_time& a, const call_time& b) {
    return a.*cost + (b.*cost - a.*cost) * (bytes - bytes_of(a)) / (bytes_of(b) - bytes_of(a));
  };
  const auto above = std::find_if(calls_.begin(), calls_.end(),
                                  [&](const call_time& each) { return bytes_of(each) >= bytes; });
  const call_time* const before = before_largest();
  if (above == calls_.end()) {
    const call_time& largest = calls_.back();
    if (before == nullptr) return largest.*cost;
    return std::min(on_line(*before, largest), largest.*cost * bytes / bytes_of(largest));
  }
  if (above != calls_.begin()) return on_line(*(above - 1), *above);
  const double in_proportion = (*above).*cost * bytes / bytes_of(*above);
  if (before == nullptr) return in_proportion;
  const auto next = std::find_if(above, calls_.end(), [&](const call_time& each) {
    return bytes_of(each) >= alike * bytes_of(*above);
  });
  return std::max(on_line(*above, *next), in_proportion);
}

// The busier of the link and the device sets the pace, and one chunk's other stages come on top.
// The link stands still while the function keeps the thread that feeds it.
double call_costs::predict(const journey& ahead, std::size_t chunk_bytes) const {
  const auto chunks = static_cast<double>(divide_up(ahead.bytes, chunk_bytes));
  const double bytes = static_cast<double>(ahead.bytes) / chunks;
  const double computing = chunks * cost_at(bytes, &call_time::seconds);
  const double kept = chunks * cost_at(bytes, &call_time::host_seconds);
  const double moving = ahead.overlapped_seconds + std::max(kept - ahead.hidden_seconds, 0.0);
  const double pace = std::max(computing, moving);
  return pace + std::max(ahead.serial_seconds + computing - pace, 0.0) / chunks;
}

std::size_t call_costs::best_chunk(const journey& ahead) const {
  if (calls_.empty() || ahead.bytes <= ahead.least_chunk) return ahead.least_chunk;
  std::vector<std::size_t> sizes;  // The largest first.
  if (ahead.fits_whole) sizes.push_back(ahead.bytes);
  for (std::size_t chunks = 2; ahead.bytes / chunks >= 2 * ahead.least_chunk;
       chunks += (chunks + 3) / 4) {
    const std::size_t even = round_up(divide_up(ahead.bytes, chunks), ahead.granule);
    const std::size_t size = round_up(even, divide_up(floor_power_of_two(even), 64));
    if (ahead.most_chunk > ahead.least_chunk) sizes.push_back(std::min(size, ahead.most_chunk));
  }
  const double usual = predict(ahead, ahead.least_chunk);
  double fastest = usual;
  for (const std::size_t size : sizes) fastest = std::min(fastest, predict(ahead, size));
  if (usual <= 1.08 * fastest + 20e-6) return ahead.least_chunk;
  // Smaller chunks are kinder to the link, which matters as far as it takes any of the time.
  const double enough = fastest + 0.02 * std::min(fastest, ahead.overlapped_seconds);
  return *std::find_if(sizes.rbegin(), sizes.rend(),
                       [&](std::size_t size) { return predict(ahead, size) <= enough; });
}

}  // namespace xferkit::detail
