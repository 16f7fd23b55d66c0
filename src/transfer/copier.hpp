#pragma once

#include <optional>

#include "run/executor.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

/// Copies between memory of any kinds, and blocks. Large pageable memory goes through the
/// executor's ring, as a job without a function; everything else is left to `cudaMemcpy`.
class copier {
 public:
  copier(const backend& device, executor& runner, team& workers);

  void copy(void* to, const void* from, std::size_t bytes);

 private:
  [[nodiscard]] bool is_worth_threads(std::size_t bytes) const;
  void copy_any_size(std::byte* to, std::byte* from, std::size_t bytes);
  /// `cudaMemcpy`, cut wherever a pinned range ends.
  void copy_by_ranges(std::byte* to, const std::byte* from, std::size_t bytes);
  void copy_as_job(std::byte* host, std::byte* device, std::size_t bytes, buffer_role role);

  const backend& device_;
  executor& executor_;
  team& workers_;
  job_data source_;
  bound_job job_;
  schedule schedule_;
  std::optional<stopwatch> since_plain_copy_;
};

}  // namespace xferkit::detail
