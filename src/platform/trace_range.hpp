#pragma once

namespace xferkit::detail {

/// An NVTX range in the domain "xferkit". It costs a few nanoseconds without a profiler.
class trace_range {
 public:
  explicit trace_range(const char* name);
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();
};

}  // namespace xferkit::detail
