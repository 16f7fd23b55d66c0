#include "transfer/widening.hpp"

#include "util/units.hpp"

namespace xferkit::detail {

std::size_t widened_box::wanted_before(std::size_t offset) const {
  std::size_t stretches = 0;
  for (std::size_t i = wanted.axes.size(); i-- != 0;) {
    const axis& each = wanted.axes[i];
    const std::size_t index = std::min(offset / each.stride, each.extent - 1);
    offset -= index * each.stride;
    stretches = stretches * each.extent + index;
  }
  return stretches * wanted.run + std::min(offset, wanted.run);
}

std::optional<widened_box> widen(const strided_box& box, std::size_t bytes_a_stretch) {
  constexpr std::size_t stretches_a_row = 6;  // Starting a row takes as long as these.
  constexpr std::size_t least_page_bytes = 4 * kib;
  strided_box wanted{nullptr, box.run};
  strided_box wide{box.base, box.run};
  std::size_t stretches = 1;
  const axis* next = box.axes.begin();
  for (; next != box.axes.end() && next->stride - wide.run < least_page_bytes; ++next) {
    const std::size_t span = wide.run + (next->extent - 1) * next->stride;
    stretches *= next->extent;
    const std::size_t spared = stretches + stretches / box.axes[0].extent * stretches_a_row;
    if (span > spared * bytes_a_stretch) break;
    wanted.axes.push_back(*next);
    wide.run = span;
  }
  if (wanted.axes.empty()) return std::nullopt;
  const std::size_t count = box.bytes() / wanted.bytes();
  const std::size_t bytes = count * wide.run;
  wanted.axes.push_back({count, wide.run});
  for (; next != box.axes.end(); ++next) wide.extend(*next);
  return widened_box{view(std::move(wide)), bytes, std::move(wanted)};
}

}  // namespace xferkit::detail
