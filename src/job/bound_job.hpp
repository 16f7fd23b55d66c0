#pragma once

#include <xferkit/detail/job_data.hpp>
#include <xferkit/error.hpp>
#include <xferkit/export.hpp>
#include <xferkit/plan.hpp>

#include <cstddef>
#include <string>
#include <vector>

#include "job/kept_stripes.hpp"
#include "transfer/footprint.hpp"
#include "transfer/located_view.hpp"

namespace xferkit::detail {

/// The bytes of a buffer that a chunk sees. Its pointer is at `anchor`; a halo starts before that.
struct byte_span {
  std::size_t first = 0;
  std::size_t anchor = 0;
  std::size_t last = 0;

  [[nodiscard]] std::size_t size() const { return last - first; }
};

/// A checked declaration, with what the device says about its memory.
struct bound_buffer : located_view {
  const declaration* declared = nullptr;
  std::size_t item_bytes = 0;      ///< If it is split evenly.
  std::byte* on_device = nullptr;  ///< `data.base()` as a kernel sees it, unless it is pageable.
  std::size_t* appended = nullptr;

  [[nodiscard]] buffer_role role() const { return declared->role; }
  [[nodiscard]] bool is_input() const {
    return role() == buffer_role::in || role() == buffer_role::inout;
  }
  /// Whether it carries results to the user.
  [[nodiscard]] bool is_written() const { return role() != buffer_role::in && !is_temporary(); }
  /// A temporary counts as device memory that needs a window, and `data` has no address.
  [[nodiscard]] bool is_temporary() const { return role() == buffer_role::temporary; }
  /// The items that it has before item 0 and after the last.
  [[nodiscard]] const margins& ghosts() const {
    return is_temporary() ? declared->halo : declared->ghosts;
  }
  /// Whether it is put together from a result of each chunk.
  [[nodiscard]] bool is_gathered() const {
    return role() == buffer_role::reduce || role() == buffer_role::append;
  }
  [[nodiscard]] bool is_split() const { return declared->divided != division::whole; }
  /// Kernels combine partial results with atomics, so those stay in device memory.
  [[nodiscard]] bool is_mappable() const {
    return !declared->no_mapping && role() != buffer_role::reduce;
  }
  /// Whether it is a view that has to be gathered. The function sees a `region` with its gaps.
  [[nodiscard]] bool is_scattered() const { return declared->view && !data.is_dense(); }
  /// Whether the function must see a copy, wherever the buffer lives.
  [[nodiscard]] bool needs_window() const {
    return bytes != 0 && (is_scattered() || declared->overwritable || is_temporary());
  }
  /// Whether the function sees it where it is, on the device.
  [[nodiscard]] bool is_resident() const { return is_on_device() && !needs_window(); }
  [[nodiscard]] bool is_on_device() const {
    return memory == memory_kind::device ||
           (memory == memory_kind::managed && declared->stays_on_device && !is_gathered());
  }

  /// Whether it is a `kept_part`. A copy that stands in for one is not.
  [[nodiscard]] bool is_partly_kept() const {
    return declared->kept != nullptr && data.base() == declared->data;
  }
  [[nodiscard]] kept_stripes kept() const;
  /// The device address of a span's first byte, if the function can be given it as it is kept.
  [[nodiscard]] std::byte* kept_at(const byte_span& span) const;

  /// The part for the items from `begin` up to `end`.
  [[nodiscard]] byte_span part(std::size_t begin, std::size_t end) const;
  /// For `append`: how many results a chunk of this many items gets room for.
  [[nodiscard]] std::size_t room_for(std::size_t items) const;
  /// The function's argument for `span`, in the buffer itself if that starts at `base`.
  [[nodiscard]] argument in_place(std::byte* base, const byte_span& span) const;
  /// The function's argument for a copy of `span` without gaps, with its anchor at `anchor`.
  [[nodiscard]] argument in_window(std::byte* anchor, const byte_span& span) const;
};

/// A job that has passed every check. It refers to the user's job, which must outlive it.
struct bound_job {
  const job_data* source = nullptr;
  std::size_t items = 0;  ///< How many to run: fewer than the source has, in a prefix.
  std::vector<bound_buffer> buffers;
  chunk_function* device_function = nullptr;  ///< Null if only the CPU can run the job.
  std::vector<footprint> footprints;          ///< Storage for the overlap check.
  std::size_t steps_left_out = 0;  ///< By a check, before the last step; that keeps its number.
};

/// Whether the job has a state, or any other number of steps than one.
[[nodiscard]] XFERKIT_EXPORT bool has_steps(const job_data& job);

/// Bytes of work that travel each way.
struct traffic {
  std::size_t in = 0;
  std::size_t out = 0;
};

/// Every declared byte of the job that is not on the device or kept there; `append` targets count
/// as empty.
[[nodiscard]] XFERKIT_EXPORT traffic declared_traffic(const bound_job& job);

[[nodiscard]] inline std::size_t travelling_bytes(const bound_job& job) {
  const traffic bytes = declared_traffic(job);
  return bytes.in + bytes.out;
}

[[nodiscard]] std::size_t offset_at(const offset_list& offsets, std::size_t index);

/// `2 (out)` or `'name' (out)`.
[[nodiscard]] std::string buffer_label(const job_data& job, const declaration& buffer);

[[nodiscard]] error buffer_error(errc code, const job_data& job, const declaration& buffer,
                                 const std::string& cause);
[[nodiscard]] error job_error(errc code, const job_data& job, const std::string& cause);
/// The same failure, with the job and the plan that met it.
[[nodiscard]] error in_context(const error& failure, const job_data& job, const plan& chosen,
                               bool outputs_written = false);

}  // namespace xferkit::detail
