#include "job/offsets.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>

#include "job/bound_job.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// The first problem with the offsets' values, or an empty text.
template <class Offset>
std::string find_bad_offset(const declaration& buffer, bool known_sorted, team& workers) {
  const auto at = [data = static_cast<const std::byte*>(buffer.offsets.data)](std::size_t index) {
    Offset value{};
    std::memcpy(&value, data + index * sizeof(Offset), sizeof(Offset));
    return value;
  };
  const auto named = [&](std::size_t index) {
    return "offsets[" + std::to_string(index) + "] = " + std::to_string(at(index));
  };
  const std::size_t last = buffer.offsets.count - 1;

  std::atomic<bool> sorted{true};
  workers.parallel_for(known_sorted ? 0 : last, 128 * kib / sizeof(Offset),
                       [&sorted, at](std::size_t first, std::size_t count) {
                         int drops = 0;  // No early exit, so that the loop is vectorised.
                         for (std::size_t i = first; i < first + count; ++i) {
                           drops |= at(i + 1) < at(i) ? 1 : 0;
                         }
                         if (drops != 0) sorted = false;
                       });
  for (std::size_t i = 0; !sorted && i < last; ++i) {
    if (at(i + 1) < at(i)) return "its offsets decrease: " + named(i) + ", " + named(i + 1);
  }
  if constexpr (std::is_signed_v<Offset>) {
    if (at(0) < 0) return "its offsets are negative: " + named(0);
  }
  if (offset_at(buffer.offsets, last) > buffer.count) {
    return "its offsets run past its " + std::to_string(buffer.count) + " elements: " + named(last);
  }
  return {};
}

template <class Signed>
std::string find_bad_offset_of_width(const declaration& buffer, bool known_sorted, team& workers) {
  return buffer.offsets.is_signed
             ? find_bad_offset<Signed>(buffer, known_sorted, workers)
             : find_bad_offset<std::make_unsigned_t<Signed>>(buffer, known_sorted, workers);
}

std::string find_problem(const job_data& job, const declaration& buffer, device_memory& memory,
                         team& workers) {
  const offset_list& offsets = buffer.offsets;
  if (offsets.count == 0 || offsets.count - 1 != job.items) {
    return "wrong length: it has " + std::to_string(offsets.count) + " offsets, but " +
           std::to_string(job.items) + " items need one more than that";
  }
  if (offsets.data == nullptr) return "its offsets' pointer is null";
  if (memory.probe(offsets.data).kind == memory_kind::device) {
    return "its offsets are in device memory, but the host must read them";
  }
  // A sparse matrix's values and columns share their offsets.
  const bool known_sorted = std::any_of(job.buffers.data(), &buffer, [&](const declaration& other) {
    return other.divided == division::ragged && other.offsets.data == offsets.data &&
           other.offsets.width == offsets.width && other.offsets.is_signed == offsets.is_signed;
  });
  switch (offsets.width) {
    case 1: return find_bad_offset_of_width<std::int8_t>(buffer, known_sorted, workers);
    case 2: return find_bad_offset_of_width<std::int16_t>(buffer, known_sorted, workers);
    case 4: return find_bad_offset_of_width<std::int32_t>(buffer, known_sorted, workers);
    case 8: return find_bad_offset_of_width<std::int64_t>(buffer, known_sorted, workers);
    default: return "its offsets are wider than 64 bits";
  }
}

}  // namespace

void check_offsets(const job_data& job, const declaration& buffer, device_memory& memory,
                   team& workers) {
  const std::string problem = find_problem(job, buffer, memory, workers);
  if (!problem.empty()) throw buffer_error(errc::invalid_argument, job, buffer, problem);
}

}  // namespace xferkit::detail
