#include "run/combiner.hpp"

#include <algorithm>
#include <cstring>

namespace xferkit::detail {

void combiner::reset(const bound_job& job) {
  job_ = &job;
  reduces_ = false;
  next_chunk_ = 0;
  early_.clear();
  if (states_.size() < job.buffers.size()) states_.resize(job.buffers.size());
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    state& held = states_[i];
    held.appended = 0;
    if (buffer.role() != buffer_role::reduce) continue;
    reduces_ = true;

    const std::size_t size = buffer.declared->element.size;
    const auto* value = static_cast<const std::byte*>(buffer.declared->reduction->identity());
    const bool uniform = std::equal(value + 1, value + size, value);
    held.identity_byte = uniform ? std::optional(*value) : std::nullopt;
    std::byte* image = held.identity.reserve(buffer.bytes);
    if (uniform) std::memset(image, static_cast<int>(*value), buffer.bytes);
    for (std::size_t at = 0; !uniform && at < buffer.bytes; at += size) {
      std::memcpy(image + at, value, size);
    }
    std::memcpy(held.total.reserve(buffer.bytes), image, buffer.bytes);
  }
}

void combiner::combine(const partial_results& partials) {
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const declaration& declared = *job_->buffers[i].declared;
    if (declared.role != buffer_role::reduce) continue;
    declared.reduction->combine(states_[i].total.data(), partials[i].data(), declared.count);
  }
  ++next_chunk_;
}

void combiner::add(std::size_t chunk_index, const partial_results& partials) {
  if (!reduces_) return;
  const std::lock_guard lock(mutex_);
  if (chunk_index != next_chunk_) {
    early_.emplace(chunk_index, partials);
    return;
  }
  combine(partials);
  while (!early_.empty() && early_.begin()->first == next_chunk_) {
    combine(early_.extract(early_.begin()).mapped());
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
      std::memcpy(buffer.rows.base, states_[i].total.data(), buffer.bytes);
    }
  }
}

}  // namespace xferkit::detail
