#pragma once

#include <xferkit/context.hpp>

#include <list>

#include "array.hpp"
#include "device/stream_order.hpp"
#include "util/process.hpp"

namespace xferkit::python {

/// A context, with the arrays that its asynchronous copies are using. Every method needs the GIL.
class session {
 public:
  explicit session(context opened) : engine_(std::move(opened)) {}
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session();

  /// `progress` is told the bytes done, if there are many.
  void copy(const array& source, const array& destination, nb::handle progress);
  void copy_async(const array& source, const array& destination, std::uintptr_t handle,
                  nb::handle stream);
  void synchronize();
  [[nodiscard]] bool has_work_in_flight() const { return !in_flight_.empty(); }

  /// Throws unless this context's device can use the array.
  void require_reachable(const array& used) const;
  /// Lets go of the arrays of copies that have ended.
  void release_ended();
  [[nodiscard]] context& engine() { return *engine_; }

 private:
  struct queued_copy {
    stream_t stream;
    detail::stream_order::mark end;
    nb::object kept;
  };

  std::optional<context> engine_;
  std::list<queued_copy> in_flight_;
  detail::process_mark process_;
};

void define_session(nb::module_& module);

}  // namespace xferkit::python
