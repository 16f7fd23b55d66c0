#include "run/host_caller.hpp"

#include <cstring>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

void* host_caller::take(std::size_t count, std::size_t element_size) {
  if (scratch_taken_ == scratch_.size()) scratch_.emplace_back();
  return scratch_[scratch_taken_++].reserve(saturating_multiply(count, element_size));
}

void host_caller::prepare_arguments(run_state& run, std::size_t set, const chunk& part) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const bound_buffer& buffer = run.job->buffers[i];
    const byte_span span = buffer.part(part.begin, part.begin + part.size);
    if (buffer.needs_window()) {
      auto* const first = buffer.is_temporary() ? part.scratch<std::byte>(span.size())
                                                : copies_[i].reserve(span.size());
      if (buffer.is_input()) buffer.data.read(span.first, span.size(), first);
      arguments_[i] = buffer.in_window(first + (span.anchor - span.first), span);
      continue;
    }
    arguments_[i] = buffer.in_place(buffer.data.base(), span);
    if (buffer.role() == buffer_role::reduce) {
      arguments_[i].data = run.results.partial(set, i);
      std::memcpy(arguments_[i].data, run.results.identity(i), buffer.bytes);
    } else if (buffer.role() == buffer_role::append) {
      counters_[i] = 0;
      arguments_[i].counter = &counters_[i];
      arguments_[i].count = buffer.room_for(part.size);
      if (arguments_[i].count <= buffer.declared->count) continue;
      arguments_[i].data = copies_[i].reserve(
          saturating_multiply(arguments_[i].count, buffer.declared->element.size));
    }
  }
}

// A job that appends has one chunk here, so its results start at the target's start.
void host_caller::deliver(run_state& run, const chunk& part) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const bound_buffer& buffer = run.job->buffers[i];
    if (buffer.needs_window() && buffer.is_written()) {
      const byte_span span = buffer.part(part.begin, part.begin + part.size);
      buffer.data.write(span.first, span.size(), static_cast<std::byte*>(arguments_[i].data));
    }
    if (buffer.role() != buffer_role::append) continue;
    std::byte* target =
        buffer.data.base() + run.results.place(i, counters_[i], arguments_[i].count);
    if (target == arguments_[i].data || counters_[i] == 0) continue;
    std::memcpy(target, arguments_[i].data, counters_[i] * buffer.declared->element.size);
  }
}

void host_caller::take_chunks(run_state& run, std::size_t number, chunk_function& function,
                              stream_t stream, scratch_source* device_scratch) {
  arguments_.resize(run.job->buffers.size());
  counters_.resize(arguments_.size());
  copies_.resize(arguments_.size());
  const std::size_t set = run.laid.flow.slots + number;
  while (const auto index = run.claim_chunk()) {
    chunk part = (device_scratch != nullptr ? device_scratch : this)->serving(run.chunk_at(*index));
    part.stream = stream;
    scratch_taken_ = 0;
    prepare_arguments(run, set, part);
    run.note_writing();
    function(part, arguments_.data());
    deliver(run, part);
    run.results.add(*index, set);
  }
}

}  // namespace xferkit::detail
