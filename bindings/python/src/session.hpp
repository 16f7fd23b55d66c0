#pragma once

#include <xferkit/context.hpp>

#include <map>
#include <optional>

#include "array.hpp"
#include "device/stream_order.hpp"
#include "result_pool.hpp"
#include "util/process.hpp"

namespace xferkit::python {

/// A context, with the arrays that its queued copies are using. Every method needs the GIL, and
/// Ctrl-C interrupts those that wait.
class session {
 public:
  session(context opened, std::size_t result_limit)
      : engine_(std::move(opened)), results_(std::make_shared<result_pool>(result_limit)) {}
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session();

  /// `sides` has an `Array` for each source, followed by one for its destination. `progress` is
  /// None, or is told the bytes done.
  void copy(const nb::list& sides, nb::handle progress);
  /// The same as `cudaMemcpy` makes it: an upload may still be on its way, on the destination's
  /// stream.
  void send(const nb::list& sides);
  /// Holds `kept` until the copy has ended, and returns the copy's number.
  std::size_t queue_copy(const nb::list& sides, std::uintptr_t stream, nb::object kept);

  /// Lets go of what the copies that have ended were holding, and says whether others are left.
  bool release_ended();
  /// Whether the copy still needs its source, which may be over before it has arrived.
  [[nodiscard]] bool is_reading(std::size_t copy);
  void wait_until_read(std::size_t copy);
  void wait_for_copy(std::size_t copy);
  void wait_for_streams(const std::vector<stream_t>& streams);
  /// Waits for all queued copies, and throws what went wrong in them.
  void synchronize();

  /// Throws unless this context's device can use the array.
  void require_reachable(const array& used) const;
  [[nodiscard]] context& engine() { return *engine_; }
  [[nodiscard]] result_pool& results() { return *results_; }

 private:
  struct queued_copy {
    stream_t stream;
    detail::stream_order::mark end;
    nb::object kept;
    std::function<bool()> has_read_source;  ///< Null if only its end says so.
  };
  struct request;

  [[nodiscard]] request request_for(const nb::list& sides) const;

  std::optional<context> engine_;
  std::shared_ptr<result_pool> results_;
  std::map<std::size_t, queued_copy> in_flight_;
  std::size_t queued_ = 0;
  detail::process_mark process_;
};

void define_session(nb::module_& module);

}  // namespace xferkit::python
