#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"

namespace xferkit::detail {
namespace {

/// One chunk, copied from pinned memory: the user's own, a ring that threads fill, or the user's
/// registered for the run.
class pinned_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "pinned"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    offer made{{with_threads(plan(name()), shape, device)}, {}};
    offer_packed(made, shape, device);
    if (can_register(shape, device)) made.plans.push_back(plan(name()).with("via", "registered"));
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only({"block", "cache", "depth", "gather", "pack", "ramp", "threads", "via"});
    return read_schedule(chosen, shape, device, kernel_view::copied, 0);
  }

  [[nodiscard]] std::vector<plan> neighbours(const plan& from, const job_shape& shape,
                                             const device_info& device) const override {
    return steps(from, shape, device).pack().gather().threads().cache().taken();
  }
};

}  // namespace

std::shared_ptr<const policy> make_pinned_policy() {
  return std::make_shared<pinned_policy>();
}

}  // namespace xferkit::detail
