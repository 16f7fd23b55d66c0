#pragma once

#include <xferkit/device_info.hpp>
#include <xferkit/export.hpp>
#include <xferkit/kinds.hpp>
#include <xferkit/plan.hpp>
#include <xferkit/schedule.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace xferkit {

/// What a policy may know about a buffer.
struct buffer_shape {
  buffer_role role = buffer_role::in;
  memory_kind memory = memory_kind::pageable;
  std::size_t bytes = 0;
  bool split = false;     ///< A chunk needs only its own part.
  bool resident = false;  ///< It stays on the device, whatever its route says.
  bool mappable = true;   ///< The kernel may see it in host memory.
  /// Whether a sample of its data would shrink if packed. Known to `tune` only, else false.
  bool packable = false;
  /// For a view: the mean length of its pieces. 0 if the bytes lie together. A view is gathered by
  /// threads if it is staged, and otherwise by a kernel, if one can reach it.
  std::size_t piece_bytes = 0;
  /// Bytes that every further chunk costs again: a halo, all of a `reduce` result, or the cache
  /// lines that it shares with its neighbours in a column-major box.
  std::size_t repeated_bytes = 0;
};

/// Device memory that grows with a chunk's bytes.
struct chunk_memory {
  std::size_t fixed = 0;
  double per_byte = 0;
};

/// What a policy may know about a job.
struct job_shape {
  std::size_t items = 0;
  std::vector<buffer_shape> buffers;
  /// Bytes of split buffers in the busier direction: what `schedule::chunk_bytes` divides.
  std::size_t split_bytes = 0;
  /// Why the job must run as one chunk; empty if it need not.
  std::string why_whole;
  /// Why the `.cpu` function may not take part; empty if it may.
  std::string why_not_hybrid;
  std::vector<std::string> contenders;
  /// What `chunk_items` and `multiple_of` allow a chunk, in bytes of items of the mean size.
  std::size_t least_chunk_bytes = 0;
  std::size_t most_chunk_bytes = static_cast<std::size_t>(-1);
  /// For each chunk in flight: its parts of the buffers if they are copied, with their halos.
  chunk_memory in_flight;
  /// Once for all chunks: temporaries, and the scratch memory that earlier calls have asked for.
  chunk_memory work_space;
};

/// A policy's answer to a job: plans to start from, or the reason why it has none.
struct offer {
  std::vector<plan> plans;
  std::string reason;
};

/// A way to move data. A policy only decides: the context runs its schedules, and refuses those
/// that the device, a budget or the job rules out. Add your own with `context::add_policy`.
class XFERKIT_EXPORT policy {
 public:
  virtual ~policy() = default;

  /// The name in its plans.
  [[nodiscard]] virtual std::string name() const = 0;

  [[nodiscard]] virtual offer propose(const job_shape& shape, const device_info& device) const = 0;

  /// Gives settings that `chosen` leaves out their defaults, and throws `error` for bad ones.
  [[nodiscard]] virtual schedule arrange(const plan& chosen, const job_shape& shape,
                                         const device_info& device) const = 0;

  /// Plans one step away from `from`. The tuner follows the steps that help; an exhaustive search
  /// follows all of them, so they must lead to finitely many plans.
  [[nodiscard]] virtual std::vector<plan> neighbours(const plan& /*from*/,
                                                     const job_shape& /*shape*/,
                                                     const device_info& /*device*/) const {
    return {};
  }
};

}  // namespace xferkit
