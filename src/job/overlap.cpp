#include "job/overlap.hpp"

namespace xferkit::detail {
namespace {

/// A buffer's footprints are its elements, then its offsets, then its indices.
constexpr std::size_t footprints_a_buffer = 3;

void list_footprints(bound_job& job) {
  job.footprints.clear();
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    if (buffer.is_temporary()) continue;
    std::size_t owner = i * footprints_a_buffer;
    const byte_span span = buffer.part(0, job.items);
    if (span.size() != 0)
      job.footprints.emplace_back(buffer.data, span.first, span.size(), buffer.is_written(), owner);
    const auto& spec = buffer.declared->view;
    for (const offset_list& read :
         {buffer.declared->offsets, spec ? spec->indices : offset_list{}}) {
      ++owner;
      if (read.count == 0) continue;
      job.footprints.emplace_back(view(static_cast<std::byte*>(const_cast<void*>(read.data))), 0,
                                  read.count * read.width, false, owner);
    }
  }
}

}  // namespace

void check_overlaps(bound_job& job) {
  list_footprints(job);
  const auto found = find_collision(job.footprints.data(), job.footprints.size());
  if (!found) return;
  const bound_buffer& written = job.buffers[found->owner / footprints_a_buffer];
  const bound_buffer& other = job.buffers[found->other_owner / footprints_a_buffer];
  const std::size_t part = found->other_owner % footprints_a_buffer;
  const std::string label = "buffer " + buffer_label(*job.source, *other.declared);
  const auto position = [](const bound_buffer& buffer, std::size_t offset) {
    return position_text(buffer.data, offset, buffer.declared->element.size);
  };

  std::string cause = "it is written, and overlaps ";
  if (part != 0) {
    cause += (part == 1 ? "the offsets of " : "the indices of ") + label;
  } else {
    cause += &other == &written ? "itself" : label;
    if (written.is_scattered() || other.is_scattered()) {
      cause += ": " + position(written, found->offset) + " is also " +
               position(other, found->other_offset);
    }
    if (&other != &written)
      cause += "; to work in place, declare the memory once, as inout or state";
  }
  throw buffer_error(errc::invalid_argument, *job.source, *written.declared, cause);
}

}  // namespace xferkit::detail
