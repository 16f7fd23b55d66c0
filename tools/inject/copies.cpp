#include "inject/copies.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace xferkit::power {
namespace {

/// Small, so that a program that crashes takes few records with it.
constexpr std::size_t record_buffer_bytes = std::size_t{64} << 10;

/// CUPTI's buffer callbacks take no argument of their own.
struct {
  cupti_functions cupti;
  shared_counters* counters = nullptr;
  pid_t process = 0;
  std::uint32_t cupti_version = 0;
} copy_tracing;

/// Later versions of the record only append to the first.
std::optional<copy_kind> kind_of_copy(const CUpti_ActivityMemcpy& copy) {
  const bool upload = copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ||
                      copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA;
  const bool download = copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ||
                        copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH;
  if (!upload && !download) return std::nullopt;
  switch (upload ? copy.srcKind : copy.dstKind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
      return upload ? copy_kind::pageable_upload : copy_kind::pageable_download;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return upload ? copy_kind::pinned_upload : copy_kind::pinned_download;
    default: return std::nullopt;
  }
}

/// From CUDA 12.8 on, one record may stand for many copies of a batch.
std::uint64_t copies_in([[maybe_unused]] const CUpti_ActivityMemcpy& record) {
#if CUDA_VERSION >= 12080
  constexpr std::uint32_t first_with_batches = 26;
  if (copy_tracing.cupti_version >= first_with_batches) {
    const auto& longer = reinterpret_cast<const CUpti_ActivityMemcpy6&>(record);
    return std::max<std::uint64_t>(longer.copyCount, 1);
  }
#endif
  return 1;
}

void add_copy(const CUpti_ActivityMemcpy& copy) {
  const std::optional<copy_kind> kind = kind_of_copy(copy);
  if (!kind) return;
  copy_counters& total = copy_tracing.counters->copies[static_cast<std::size_t>(*kind)];
  total.count += copies_in(copy);
  total.bytes += copy.bytes;
  // A copy that is unfinished at exit lacks one time or both.
  if (copy.start != 0 && copy.end > copy.start) total.nanoseconds += copy.end - copy.start;
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::calloc(1, record_buffer_bytes));
  *size = *buffer != nullptr ? record_buffer_bytes : 0;
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t valid_bytes) {
  const cupti_functions& cupti = copy_tracing.cupti;
  CUpti_Activity* record = nullptr;
  while (valid_bytes > 0 && cupti.next_record(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add_copy(*reinterpret_cast<const CUpti_ActivityMemcpy*>(record));
    }
  }
  std::size_t dropped = 0;
  if (cupti.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    copy_tracing.counters->note(gap::dropped_records);
  }
  std::free(buffer);
}

void flush_copies() {
  // A forked child inherits this handler, but not CUPTI's thread.
  if (::getpid() != copy_tracing.process) return;
  if (copy_tracing.cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS) {
    ++copy_tracing.counters->flushed;
  }
}

}  // namespace

void count_copies(const cupti_functions& cupti, shared_counters& counters) {
  copy_tracing = {cupti, &counters, ::getpid()};
  if (cupti.version(&copy_tracing.cupti_version) != CUPTI_SUCCESS ||
      cupti.register_buffers(lend_buffer, read_buffer) != CUPTI_SUCCESS ||
      cupti.enable_activity(CUPTI_ACTIVITY_KIND_MEMCPY) != CUPTI_SUCCESS ||
      std::atexit(flush_copies) != 0) {
    counters.note(gap::no_copy_records);
  }
}

}  // namespace xferkit::power
