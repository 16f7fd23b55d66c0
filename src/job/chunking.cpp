#include "job/chunking.hpp"

#include <algorithm>
#include <numeric>

#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_chunks = std::size_t{1} << 24;

/// The least step between chunks that keeps a pointer into `buffer` as aligned as its first item.
std::size_t aligned_step(const bound_buffer& buffer) {
  if (buffer.declared->divided != division::even || buffer.item_bytes == 0 || buffer.needs_window())
    return 1;
  const std::size_t anchor = buffer.part(0, 0).anchor;
  const bool kept = buffer.is_partly_kept();
  const std::size_t start = kept ? anchor : address_of(buffer.data.at(anchor));
  const std::size_t alignment = std::gcd<std::size_t>(start, 256);
  const std::size_t step = alignment / std::gcd(alignment, buffer.data.distance(buffer.item_bytes));
  // Kept bytes that are not aligned are copied on the device, which costs less than huge chunks.
  return kept && buffer.item_bytes > 64 * kib / step ? 1 : step;
}

/// The last boundary that `holds`, a whole number of steps after `begin` and at least one.
template <class Predicate>
std::size_t last_end(const bound_job& job, std::size_t begin, std::size_t step,
                     const Predicate& holds) {
  const auto end_after = [&](std::size_t steps) {
    return begin + std::min(saturating_multiply(steps, step), job.items - begin);
  };
  std::size_t low = 1;
  std::size_t high = divide_up(job.items - begin, step);
  while (low < high) {
    const std::size_t middle = high - (high - low) / 2;
    if (holds(end_after(middle))) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return end_after(low);
}

const bound_buffer* largest_kept_part(const bound_job& job) {
  const bound_buffer* largest = nullptr;
  for (const bound_buffer& buffer : job.buffers) {
    if (!buffer.is_partly_kept() || !buffer.is_split()) continue;
    if (largest == nullptr || buffer.bytes > largest->bytes) largest = &buffer;
  }
  return largest;
}

/// The library's device memory that these items take, without halos.
std::size_t window_bytes(const bound_job& job, std::size_t begin, std::size_t end) {
  std::size_t bytes = 0;
  for (const bound_buffer& buffer : job.buffers) {
    const byte_span span = buffer.part(begin, end);
    if (buffer.is_split() && !buffer.is_resident() && buffer.kept_at(span) == nullptr)
      bytes += span.last - span.anchor;
  }
  return bytes;
}

/// Moves a chunk's end to the edge of a kept stripe. Within a stripe little travels, so a chunk
/// there is larger, and the link does not wait for many small calls.
std::size_t end_by_stripes(const bound_job& job, const bound_buffer& lead, const cutting& rule,
                           std::size_t begin, std::size_t usual_end) {
  constexpr std::size_t most_growth = 16;
  if (lead.kept().stripe_bytes() < rule.chunk_bytes) return usual_end;
  const byte_span first = lead.part(begin, begin + std::min(rule.step, job.items - begin));
  if (lead.kept_at(first) != nullptr) {
    return last_end(job, begin, rule.step, [&](std::size_t end) {
      return lead.kept_at(lead.part(begin, end)) != nullptr &&
             (end <= usual_end || (weight_of(job, begin, end) / most_growth <= rule.chunk_bytes &&
                                   window_bytes(job, begin, end) <= rule.chunk_bytes));
    });
  }
  const std::size_t stripe = lead.kept().next_stripe(first.first);
  return last_end(job, begin, rule.step, [&](std::size_t end) {
    const std::size_t last_step = round_down(end - 1, rule.step);
    return end <= usual_end && lead.part(last_step, last_step).first < stripe;
  });
}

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

std::size_t chunk_step(const bound_job& job,
                       const std::function<bool(std::size_t buffer)>& in_place,
                       std::size_t device_budget) {
  std::size_t power = 1;
  std::size_t travelling_item = 0;
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    if (in_place(i) || buffer.is_partly_kept()) power = std::max(power, aligned_step(buffer));
    if (!in_place(i)) travelling_item = saturating_add(travelling_item, buffer.item_bytes);
  }
  const job_data& source = *job.source;
  // A part's last chunk is not the job's last, so it too must be as large as `chunk_items` asks.
  const std::size_t multiple = job.items == source.items ? source.multiple_of : part_step(job);
  const std::size_t step = saturating_multiply(multiple, power / std::gcd(power, multiple));
  const bool allowed =
      least_chunk_items(source, step) <= source.most_items &&
      saturating_multiply(std::min(step, job.items), travelling_item) < device_budget;
  return allowed ? step : multiple;
}

std::size_t least_chunk_items(const job_data& job, std::size_t step) {
  return round_up(std::max<std::size_t>(job.least_items, 1), step);
}

std::size_t part_step(const bound_job& job) {
  return least_chunk_items(*job.source, job.source->multiple_of);
}

std::size_t chunk_end(const bound_job& job, std::size_t begin, std::size_t step,
                      std::size_t bytes) {
  const auto is_ragged = [](const bound_buffer& buffer) {
    return buffer.declared->divided == division::ragged;
  };
  if (std::any_of(job.buffers.begin(), job.buffers.end(), is_ragged)) {
    return last_end(job, begin, step,
                    [&](std::size_t end) { return weight_of(job, begin, end) <= bytes; });
  }
  const std::size_t item = weight_of(job, 0, 1);
  const std::size_t items = item == 0 ? too_large : bytes / item;
  if (items >= job.items - begin) return job.items;
  return begin + std::min(std::max(round_down(items, step), step), job.items - begin);
}

void cut_chunks(const bound_job& job, const cutting& rule, std::vector<std::size_t>& bounds) {
  const std::size_t least = least_chunk_items(*job.source, rule.step);
  const std::size_t most = round_down(job.source->most_items, rule.step);
  const bound_buffer* const lead = largest_kept_part(job);
  bounds.assign(1, rule.begin);
  while (bounds.back() < job.items && !(rule.first_chunk_only && bounds.size() > 1)) {
    if (bounds.size() > most_chunks) {
      throw error(errc::unsupported, "the chunk size is so small that there are over 2^24 chunks");
    }
    const std::size_t begin = bounds.back();
    std::size_t end = job.items;
    if (rule.chunk_bytes != 0) {
      const std::size_t bytes =
          rule.ramp ? ramped_size(rule.chunk_bytes, bounds.size() - 1, weight_of(job, begin, end))
                    : rule.chunk_bytes;
      end = chunk_end(job, begin, rule.step, bytes);
      if (lead != nullptr) end = end_by_stripes(job, *lead, rule, begin, end);
    }
    bounds.push_back(begin + std::min({std::max(end - begin, least), most, job.items - begin}));
  }
}

}  // namespace xferkit::detail
