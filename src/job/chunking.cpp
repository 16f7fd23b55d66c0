#include "job/chunking.hpp"

#include <algorithm>
#include <numeric>

#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_chunks = std::size_t{1} << 24;

}  // namespace

std::size_t weight_of(const bound_job& job, std::size_t begin, std::size_t end) {
  traffic weight;
  for (const bound_buffer& buffer : job.buffers) {
    if (!buffer.is_split()) continue;
    const std::size_t bytes = buffer.declared->divided == division::even
                                  ? (end - begin) * buffer.item_bytes
                                  : buffer.part(begin, end).size();
    if (buffer.is_input()) weight.in += bytes;
    if (buffer.is_written()) weight.out += bytes;
  }
  return std::max(weight.in, weight.out);
}

std::size_t aligned_step(const bound_buffer& buffer) {
  if (buffer.declared->divided != division::even || buffer.item_bytes == 0 || buffer.needs_window())
    return 1;
  const std::size_t start = address_of(buffer.data.at(buffer.part(0, 0).anchor));
  const std::size_t alignment = std::gcd<std::size_t>(start, 256);
  return alignment / std::gcd(alignment, buffer.data.distance(buffer.item_bytes));
}

std::size_t chunk_end(const bound_job& job, std::size_t begin, std::size_t step,
                      std::size_t bytes) {
  const auto end_after = [&](std::size_t steps) {
    return begin + std::min(saturating_multiply(steps, step), job.items - begin);
  };
  std::size_t low = 1;
  std::size_t high = divide_up(job.items - begin, step);
  while (low < high) {
    const std::size_t middle = high - (high - low) / 2;
    if (weight_of(job, begin, end_after(middle)) <= bytes) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return end_after(low);
}

void cut_chunks(const bound_job& job, std::size_t chunk_bytes, bool ramp, std::size_t step,
                std::vector<std::size_t>& bounds) {
  bounds.assign(1, 0);
  if (chunk_bytes == 0 && job.items != 0) bounds.push_back(job.items);
  while (bounds.back() < job.items) {
    if (bounds.size() > most_chunks) {
      throw error(errc::unsupported, "the chunk size is so small that there are over 2^24 chunks");
    }
    const std::size_t begin = bounds.back();
    const std::size_t bytes =
        ramp ? ramped_size(chunk_bytes, bounds.size() - 1, weight_of(job, begin, job.items))
             : chunk_bytes;
    bounds.push_back(chunk_end(job, begin, step, bytes));
  }
}

}  // namespace xferkit::detail
