#include <xferkit/error.hpp>

#include "plan/policies/builtin.hpp"

namespace xferkit::detail {
namespace {

/// The job's own hand-written transfers.
class contender_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "contender"; }

  [[nodiscard]] offer propose(const job_shape& shape,
                              const device_info& /*device*/) const override {
    offer made;
    for (const std::string& entry : shape.contenders)
      made.plans.push_back(plan(name()).with("name", entry));
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& /*device*/) const override {
    chosen.allow_only({"name"});
    if (shape.contenders.empty()) throw error(errc::unsupported, "the job has no contender");
    schedule planned;
    planned.contender = chosen.setting("name").value_or(shape.contenders.front());
    return planned;
  }
};

}  // namespace

std::shared_ptr<const policy> make_contender_policy() {
  return std::make_shared<contender_policy>();
}

}  // namespace xferkit::detail
