#include <xferkit/error.hpp>

#include <algorithm>

#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// CPU threads and the GPU take chunks from one queue; with `cpu=all`, the CPU does all the work.
class hybrid_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "hybrid"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    if (!shape.why_not_hybrid.empty()) return {{}, shape.why_not_hybrid};
    offer made{{plan(name()).with("cpu", "all")}, {}};
    if (can_share(shape) && device.threads > 1 && shape.split_bytes >= 4 * mib) {
      made.plans.push_back(plan(name()).with_number("cpu", usual_share(shape, device.threads)));
    }
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only({"chunk", "cpu", "depth", "threads"});
    const std::size_t useful = std::max<std::size_t>(shape.split_bytes / (32 * kib), 1);
    const std::size_t threads = std::min(chosen.number("threads").value_or(useful), device.threads);
    const bool alone = chosen.setting("cpu") == "all" ||
                       (!chosen.setting("cpu") && (threads == 1 || !can_share(shape)));
    // Small enough that the last chunks end at nearly the same time.
    const std::size_t even =
        floor_power_of_two(shape.split_bytes / (8 * std::max<std::size_t>(threads, 1)));
    const bool divided = can_share(shape) && (threads > 1 || !alone);
    const std::size_t chunk = std::clamp(even, alone ? 32 * kib : 256 * kib, 2 * mib);

    schedule planned =
        read_schedule(chosen, shape, device, kernel_view::copied, divided ? chunk : 0);
    planned.ramp = false;
    planned.threads = threads;
    planned.cpu_threads = threads;
    if (alone) return planned;

    const std::size_t share = chosen.number("cpu").value_or(usual_share(shape, threads));
    if (share == 0) throw error(errc::invalid_argument, "setting 'cpu' must be all, or at least 1");
    if (!chosen.setting("threads")) planned.threads = device.threads;
    planned.cpu_threads = std::min(share, std::max<std::size_t>(planned.threads, 2) - 1);
    return planned;
  }

 private:
  static bool can_share(const job_shape& shape) {
    return shape.why_whole.empty() &&
           std::none_of(shape.buffers.begin(), shape.buffers.end(), [](const buffer_shape& buffer) {
             return buffer.role == buffer_role::append;
           });
  }

  /// One thread drives the GPU; if its chunks must be staged, half of them do.
  static std::size_t usual_share(const job_shape& shape, std::size_t threads) {
    const bool staged = staged_bytes(shape) >= shape.split_bytes / 2;
    return std::max<std::size_t>(staged ? threads / 2 : threads - 1, 1);
  }
};

}  // namespace

std::shared_ptr<const policy> make_hybrid_policy() {
  return std::make_shared<hybrid_policy>();
}

}  // namespace xferkit::detail
