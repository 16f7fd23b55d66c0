#include "run/combiner.hpp"

#include <algorithm>
#include <cstring>

namespace xferkit::detail {

void combiner::reset(const bound_job& job, const layout& laid, std::byte* memory) {
  job_ = &job;
  laid_ = &laid;
  sets_ = memory != nullptr ? memory : small_sets_.reserve(laid.partial_bytes);
  next_chunk_ = 0;
  early_.clear();
  if (states_.size() < job.buffers.size()) states_.resize(job.buffers.size());
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    state& held = states_[i];
    held.appended = 0;
    if (buffer.role() != buffer_role::reduce) continue;

    const std::size_t size = buffer.declared->element.size;
    const auto* value = static_cast<const std::byte*>(buffer.declared->reduction->identity());
    const bool uniform = std::equal(value + 1, value + size, value);
    held.identity_byte = uniform ? std::optional(*value) : std::nullopt;
    std::byte* image = identity(i);
    if (uniform) std::memset(image, static_cast<int>(*value), buffer.bytes);
    for (std::size_t at = 0; !uniform && at < buffer.bytes; at += size) {
      std::memcpy(image + at, value, size);
    }
    std::memcpy(total(i), image, buffer.bytes);
  }
}

void combiner::set_aside() {
  const std::byte* const totals = sets_ + laid_->partial_set_bytes;
  set_aside_.assign(totals, totals + laid_->partial_set_bytes);
}

void combiner::carry_on(std::byte* memory) {
  const std::vector<state> so_far = states_;
  const std::vector<std::byte> totals = std::move(set_aside_);
  reset(*job_, *laid_, memory);
  states_ = so_far;
  std::copy(totals.begin(), totals.end(), sets_ + totals.size());
}

void combiner::combine(const std::byte* partials) {
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const declaration& declared = *job_->buffers[i].declared;
    if (declared.role != buffer_role::reduce) continue;
    declared.reduction->combine(total(i), partials + laid_->buffers[i].partial_offset,
                                declared.count);
  }
  ++next_chunk_;
}

void combiner::add(std::size_t chunk_index, std::size_t set) {
  if (!laid_->flow.finishes_on_host) return;
  const std::size_t bytes = laid_->partial_set_bytes;
  const std::byte* partials = sets_ + (set + 2) * bytes;
  const std::lock_guard lock(mutex_);
  if (chunk_index != next_chunk_) {
    std::memcpy(early_[chunk_index].reserve(bytes), partials, bytes);
    return;
  }
  combine(partials);
  while (!early_.empty() && early_.begin()->first == next_chunk_) {
    combine(early_.extract(early_.begin()).mapped().data());
  }
}

std::size_t combiner::place(std::size_t buffer, unsigned long long count, std::size_t room) {
  const declaration& declared = *job_->buffers[buffer].declared;
  std::size_t& appended = states_[buffer].appended;
  const auto refuse = [&](const std::string& cause) {
    throw buffer_error(errc::overflow, *job_->source, declared, cause);
  };
  if (count > declared.count - appended) {
    refuse("the append target is full: it holds " + std::to_string(declared.count) +
           " elements, and there are at least " + std::to_string(appended + count) + " results");
  }
  if (count > room) {
    refuse("a chunk gave " + std::to_string(count) + " results, but .at_most(" +
           std::to_string(declared.results_per_item) + ") allows it " + std::to_string(room));
  }
  appended += count;
  return (appended - count) * declared.element.size;
}

void combiner::deliver() {
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const bound_buffer& buffer = job_->buffers[i];
    if (buffer.role() == buffer_role::append) *buffer.appended = states_[i].appended;
    if (buffer.role() == buffer_role::reduce && buffer.bytes != 0) {
      std::memcpy(buffer.data.base(), total(i), buffer.bytes);
    }
  }
}

}  // namespace xferkit::detail
