#include <algorithm>

#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// The kernel reads and writes pinned host memory, so only the bytes that it touches travel.
class zero_copy_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "zero_copy"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    if (!device.capabilities.mapping) return {{}, "the device cannot map host memory"};
    offer made;
    const plan staged = with_threads(plan(name()), shape, device);
    const std::size_t chunk = usual_chunk(shape, device);
    if (chunk != 0) made.plans.push_back(staged.with_bytes("chunk", chunk));
    if (chunk == 0) made.plans.push_back(staged);
    if (chunk != 0 && shape.split_bytes <= 4 * mib) made.plans.push_back(staged.with("chunk", "0"));
    if (can_register(shape, device)) made.plans.push_back(plan(name()).with("via", "registered"));
    if (device.capabilities.pageable_access &&
        std::any_of(shape.buffers.begin(), shape.buffers.end(), is_ordinary_array)) {
      made.plans.push_back(plan(name()).with("via", "in_place"));
    }
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only({"cache", "chunk", "depth", "ramp", "threads", "via"});
    const bool staged = chosen.setting("via").value_or("staged") == "staged";
    return read_schedule(chosen, shape, device, kernel_view::mapped,
                         staged ? usual_chunk(shape, device) : 0);
  }

  [[nodiscard]] std::vector<plan> neighbours(const plan& from, const job_shape& shape,
                                             const device_info& device) const override {
    return steps(from, shape, device).chunk().threads().taken();
  }

 private:
  static bool is_ordinary_array(const buffer_shape& buffer) {
    return moves(buffer) && buffer.memory == memory_kind::pageable && buffer.mappable &&
           buffer.piece_bytes == 0 && buffer.role != buffer_role::append;
  }

  /// Chunks serve only to overlap staging with the kernel.
  static std::size_t usual_chunk(const job_shape& shape, const device_info& device) {
    const bool stages_parts = std::any_of(
        shape.buffers.begin(), shape.buffers.end(),
        [](const buffer_shape& buffer) { return buffer.split && needs_staging(buffer); });
    const bool worth_it = stages_parts && shape.why_whole.empty() && shape.split_bytes >= 512 * kib;
    return worth_it ? default_chunk(shape, device, kernel_view::mapped) : 0;
  }
};

}  // namespace

std::shared_ptr<const policy> make_zero_copy_policy() {
  return std::make_shared<zero_copy_policy>();
}

}  // namespace xferkit::detail
