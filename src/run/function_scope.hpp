#pragma once

#include <utility>

#include "device/backend.hpp"

namespace xferkit::detail {

/// Marks this thread as being inside a job's function, so that a call from there into the same
/// context can be refused: it would wait for itself.
class function_scope {
 public:
  explicit function_scope(const backend& device) : outer_(std::exchange(current(), &device)) {}
  function_scope(const function_scope&) = delete;
  function_scope& operator=(const function_scope&) = delete;
  ~function_scope() { current() = outer_; }

  [[nodiscard]] static bool is_inside(const backend& device) { return current() == &device; }

 private:
  static const backend*& current() {
    thread_local const backend* device = nullptr;
    return device;
  }

  const backend* outer_;
};

}  // namespace xferkit::detail
