#include "job/shape.hpp"

#include <algorithm>

#include "job/chunking.hpp"
#include "job/memory_order.hpp"
#include "transfer/codec.hpp"
#include "transfer/profile.hpp"

namespace xferkit::detail {
namespace {

/// "buffer X" and `reason`, for the first buffer that `matches`.
template <class Predicate>
std::string blame(const bound_job& job, const char* reason, Predicate matches) {
  const auto found = std::find_if(job.buffers.begin(), job.buffers.end(), matches);
  if (found == job.buffers.end()) return {};
  return "buffer " + buffer_label(*job.source, *found->declared) + reason;
}

std::string why_host_must_wait(const bound_job& job, const capabilities& device) {
  if (device.concurrent_managed) return {};
  return blame(job, " is managed, and on this device the host cannot touch it while kernels run",
               [](const bound_buffer& buffer) {
                 return buffer.memory == memory_kind::managed && !buffer.is_on_device();
               });
}

std::size_t repeated_bytes(const bound_buffer& buffer) {
  if (buffer.role() == buffer_role::reduce) return buffer.bytes;
  const margins& halo = buffer.declared->halo;
  const std::size_t items = saturating_add(halo.before, halo.after);
  return std::min(saturating_multiply(items, buffer.item_bytes), buffer.bytes);
}

/// Adds what a buffer takes of device memory to the shape, unless it travels once and whole.
void count_memory(const bound_job& job, const bound_buffer& buffer, job_shape& shape) {
  if (buffer.is_resident() || !(buffer.is_split() || buffer.is_gathered())) return;
  const declaration& declared = *buffer.declared;
  std::size_t fixed = repeated_bytes(buffer);
  std::size_t growing = job.items * buffer.item_bytes;
  if (declared.divided == division::ragged) growing = buffer.part(0, job.items).size();
  if (buffer.role() == buffer_role::append) {
    const std::size_t bound = saturating_multiply(job.items, declared.results_per_item);
    growing = saturating_multiply(bound, declared.element.size);
    if (bound == 0) fixed = buffer.bytes;
  }
  const std::size_t windows = is_out_of_order(buffer) ? 2 : 1;
  chunk_memory& need = buffer.is_temporary() ? shape.work_space : shape.in_flight;
  const std::size_t guards_and_alignment = (buffer.is_input() ? 4 : 2) * device_alignment;
  need.fixed = saturating_add(
      need.fixed, saturating_multiply(saturating_add(fixed, guards_and_alignment), windows));
  need.per_byte += static_cast<double>(windows) * static_cast<double>(growing) /
                   static_cast<double>(std::max<std::size_t>(shape.split_bytes, 1));
}

/// Where chunks cut across a box's stretches, each fetches a cache line of every stretch again.
void describe_reordered(const strided_box& box, buffer_shape& shape) {
  constexpr std::size_t cache_line = 64;
  const strided_box sorted = sorted_box(box);
  shape.piece_bytes = std::min(sorted.run, shortest_mapped_stretch);
  const axis& cut = box.axes[box.axes.size() - 1];
  if (shape.split && cut.stride != 0)
    shape.repeated_bytes += shape.bytes / cut.extent * (cache_line / length_of(cut.stride));
}

bool rounds_untolerated(const bound_buffer& buffer) {
  return buffer.is_written() && !buffer.declared->element.exact &&
         buffer.declared->tolerance.read == nullptr;
}

}  // namespace

std::string why_unsplittable(const bound_job& job, const capabilities& device) {
  std::string reason =
      blame(job, " is written whole, which means one chunk", [](const auto& buffer) {
        return (buffer.is_written() || buffer.declared->overwritable) && !buffer.is_gathered() &&
               !buffer.is_split();
      });
  if (!reason.empty()) return reason;
  const auto is_split = [](const bound_buffer& buffer) {
    return buffer.is_split() && !buffer.is_temporary();
  };
  if (std::none_of(job.buffers.begin(), job.buffers.end(), is_split)) return "no buffer is split";
  return why_host_must_wait(job, device);
}

std::string why_no_cpu_share(const bound_job& job, const capabilities& device) {
  if (!job.source->allow_hybrid) return "the job does not say .allow_hybrid()";
  if (!job.source->cpu) return "the job has no .cpu function";
  std::string reason = blame(job, " stays on the device", [](const bound_buffer& buffer) {
    return (buffer.is_on_device() && !buffer.is_temporary()) || buffer.is_partly_kept();
  });
  return reason.empty() ? why_host_must_wait(job, device) : reason;
}

std::string why_chunks_round(const bound_job& job) {
  return blame(job, " has no tolerance, and chunks would change its floating-point rounding",
               [](const bound_buffer& buffer) {
                 return buffer.role() == buffer_role::reduce && rounds_untolerated(buffer);
               });
}

std::string why_cpu_rounds(const bound_job& job) {
  if (job.device_function == nullptr) return {};
  return blame(job, " has no tolerance, and the CPU would change its floating-point rounding",
               rounds_untolerated);
}

job_shape describe(const bound_job& job, const capabilities& device) {
  job_shape shape;
  shape.items = job.items;
  shape.split_bytes = weight_of(job, 0, job.items);
  shape.buffers.reserve(job.buffers.size());
  for (const bound_buffer& buffer : job.buffers) {
    const bool append = buffer.role() == buffer_role::append;
    shape.buffers.push_back(
        {buffer.role(), buffer.memory, append ? buffer.bytes : buffer.part(0, job.items).size(),
         buffer.is_split(), buffer.is_on_device(), buffer.is_mappable() && !buffer.is_partly_kept(),
         false, buffer.is_scattered() ? buffer.data.stretch_bytes() : 0, repeated_bytes(buffer)});
    if (device.mapping && !buffer.pieces && is_out_of_order(buffer))
      describe_reordered(buffer.data.box(), shape.buffers.back());
    count_memory(job, buffer, shape);
  }
  const job_data& source = *job.source;
  const std::size_t item = divide_up(shape.split_bytes, std::max<std::size_t>(job.items, 1));
  const std::size_t least = least_chunk_items(source, source.multiple_of);
  shape.least_chunk_bytes = std::min(saturating_multiply(least, item), shape.split_bytes);
  if (source.most_items < job.items) shape.most_chunk_bytes = source.most_items * item;
  shape.why_whole = why_unsplittable(job, device);
  // Whoever bounds the chunks accepts their rounding.
  if (shape.why_whole.empty() && source.most_items >= job.items)
    shape.why_whole = why_chunks_round(job);
  if (shape.why_whole.empty() && source.least_items > 1 && source.least_items >= source.items)
    shape.why_whole = "chunk_items asks for all the items at once";
  shape.why_not_hybrid = why_no_cpu_share(job, device);
  if (shape.why_not_hybrid.empty()) shape.why_not_hybrid = why_cpu_rounds(job);
  for (const named_function& entry : job.source->contenders) shape.contenders.push_back(entry.name);
  return shape;
}

void mark_packable(const bound_job& job, const device_description& device, job_shape& shape) {
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    const byte_span span = buffer.part(0, job.items);
    shape.buffers[i].packable =
        buffer.is_input() && !buffer.is_on_device() && !buffer.is_partly_kept() &&
        codec::can_encode(buffer.data, device) &&
        codec::packing(buffer.declared->element.size).shrinks(buffer.data, span.first, span.size());
  }
}

}  // namespace xferkit::detail
