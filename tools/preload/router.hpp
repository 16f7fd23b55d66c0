#pragma once

#include "preload/copy_call.hpp"

namespace xferkit::preload {

/// The program's call, with its own arguments, to the function that it meant.
struct original_call {
  CUresult (*function)(void* state);
  void* state;

  CUresult operator()() const { return function(state); }
};

/// Stages the copy or makes the original call, and counts it. Every error is the original call's.
[[nodiscard]] CUresult route_copy(const copy_call& call, original_call original);

}  // namespace xferkit::preload
