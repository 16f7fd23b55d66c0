#pragma once

#include <xferkit/policy.hpp>

#include <vector>

namespace xferkit::detail {

/// Collects the plans that differ from one plan by a step in one shared setting.
class steps {
 public:
  steps(const plan& from, const job_shape& shape, const device_info& device)
      : from_(from), shape_(shape), device_(device) {}

  /// Half and twice the chunk size, if the plan has one.
  steps& chunk();
  steps& depth();
  /// The next thread counts up and down, if the plan has one.
  steps& threads();
  steps& ramp();
  steps& cache();
  /// Packing switched over for each large input that could gain by it.
  steps& pack();
  /// The other ways to gather the largest view, if there is one.
  steps& gather();

  [[nodiscard]] std::vector<plan> taken() { return std::move(plans_); }

 private:
  [[nodiscard]] schedule settings_of(const plan& chosen) const;
  [[nodiscard]] bool may_vary(std::string_view key) const;
  void toggle(std::string_view key, std::size_t other_value);

  const plan& from_;
  const job_shape& shape_;
  const device_info& device_;
  std::vector<plan> plans_;
};

/// Adds the offer's first plan again with its largest input packed, if any could gain by that.
void offer_packed(offer& made, const job_shape& shape, const device_info& device);

/// The positions of at most `most` buffers that `matches`, the largest first.
[[nodiscard]] std::vector<std::size_t> largest_buffers(const job_shape& shape, std::size_t most,
                                                       bool (*matches)(const buffer_shape&));

}  // namespace xferkit::detail
