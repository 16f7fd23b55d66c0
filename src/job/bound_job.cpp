#include "job/bound_job.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "util/arithmetic.hpp"
#include "util/text.hpp"

namespace xferkit::detail {

std::size_t offset_at(const offset_list& offsets, std::size_t index) {
  std::size_t value = 0;  // Little-endian, and checked not to be negative.
  std::memcpy(&value, static_cast<const std::byte*>(offsets.data) + index * offsets.width,
              offsets.width);
  return value;
}

byte_span bound_buffer::part(std::size_t begin, std::size_t end) const {
  if (declared->divided == division::whole) return {0, 0, bytes};
  if (declared->divided == division::ragged) {
    const std::size_t first = offset_at(declared->offsets, begin) * declared->element.size;
    return {first, first, offset_at(declared->offsets, end) * declared->element.size};
  }
  const std::size_t anchor = (ghosts().before + begin) * item_bytes;
  const std::size_t stop = (ghosts().before + end) * item_bytes;
  const std::size_t before = saturating_multiply(declared->halo.before, item_bytes);
  const std::size_t after = saturating_multiply(declared->halo.after, item_bytes);
  return {anchor - std::min(before, anchor), anchor, stop + std::min(after, bytes - stop)};
}

kept_stripes bound_buffer::kept() const {
  if (!is_partly_kept()) return {};
  return {declared->kept, declared->kept_count, declared->count, declared->element.size};
}

std::byte* bound_buffer::kept_at(const byte_span& span) const {
  if (!is_partly_kept()) return nullptr;
  const std::size_t alignment = std::gcd<std::size_t>(ghosts().before * item_bytes, 256);
  if (declared->divided == division::even && span.anchor % alignment != 0) return nullptr;
  const kept_stripes::stretch found = kept().from(span.first);
  return span.last <= found.end ? found.on_device : nullptr;
}

// Never less than the chunk's size: algorithms that select write without checking for room.
std::size_t bound_buffer::room_for(std::size_t items) const {
  const std::size_t bound = declared->results_per_item == 0
                                ? too_large
                                : saturating_multiply(items, declared->results_per_item);
  return std::min(bound, std::max(declared->count, items));
}

argument bound_buffer::in_window(std::byte* anchor, const byte_span& span) const {
  const std::size_t size = declared->element.size;
  return {anchor, span.first / size, span.size() / size, declared->width, nullptr};
}

argument bound_buffer::in_place(std::byte* base, const byte_span& span) const {
  argument seen = in_window(base + data.distance(span.anchor), span);
  seen.pitch = declared->pitch;
  return seen;
}

bool has_steps(const job_data& job) {
  return job.steps != 1 || std::any_of(job.buffers.begin(), job.buffers.end(),
                                       [](const declaration& each) { return each.is_state; });
}

traffic declared_traffic(const bound_job& job) {
  traffic total;
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.is_on_device() || buffer.role() == buffer_role::append) continue;
    const byte_span span = buffer.part(0, job.items);
    const kept_stripes kept = buffer.kept();
    const std::size_t bytes =
        span.size() - (kept.kept_before(span.last) - kept.kept_before(span.first));
    if (buffer.is_input()) total.in += bytes;
    if (buffer.is_written()) total.out += bytes;
  }
  return total;
}

std::string buffer_label(const job_data& job, const declaration& buffer) {
  const std::string name =
      buffer.name.empty() ? std::to_string(&buffer - job.buffers.data() + 1) : quote(buffer.name);
  if (buffer.is_state) return name + " (state)";
  return name + " (" + std::string(buffer.overwritable ? "copy_of" : to_string(buffer.role)) + ")";
}

error buffer_error(errc code, const job_data& job, const declaration& buffer,
                   const std::string& cause) {
  error_details details;
  details.job = job.name;
  details.buffer = buffer_label(job, buffer);
  return {code, cause, details};
}

error job_error(errc code, const job_data& job, const std::string& cause) {
  return in_context(error(code, cause), job, plan());
}

error in_context(const error& failure, const job_data& job, const plan& chosen,
                 bool outputs_written) {
  error_details details = failure.details();
  details.job = job.name;
  if (details.plan.empty()) details.plan = chosen.text();
  details.outputs_partly_written = outputs_written;
  return {failure.code(), failure.cause(), details};
}

}  // namespace xferkit::detail
