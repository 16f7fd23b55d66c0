#pragma once

#include <utility>

#include "device/backend.hpp"

namespace xferkit::detail {

/// Marks this thread as being inside a job's function, so that a call from there into the same
/// context can be refused: it would wait for itself.
class function_scope {
 public:
  explicit function_scope(const backend& device)
      : device_(&device), outer_(std::exchange(innermost(), this)) {}
  function_scope(const function_scope&) = delete;
  function_scope& operator=(const function_scope&) = delete;
  ~function_scope() { innermost() = outer_; }

  [[nodiscard]] static bool is_inside(const backend* device) {
    const function_scope* scope = innermost();
    while (scope != nullptr && scope->device_ != device) scope = scope->outer_;
    return scope != nullptr;
  }

 private:
  static const function_scope*& innermost() {
    thread_local const function_scope* scope = nullptr;
    return scope;
  }

  const backend* device_;
  const function_scope* outer_;
};

}  // namespace xferkit::detail
