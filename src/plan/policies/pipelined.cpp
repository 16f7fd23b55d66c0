#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"

namespace xferkit::detail {
namespace {

/// Chunks whose uploads, kernels and downloads overlap.
class pipelined_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "pipelined"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    if (!shape.why_whole.empty()) return {{}, shape.why_whole};
    const plan chunked = plan(name()).with_bytes("chunk", default_chunk(shape, device));
    offer made{{with_threads(chunked, shape, device)}, {}};
    offer_packed(made, shape, device);
    // Registering costs more than staging does, unless there are few threads to stage with.
    constexpr std::size_t few_threads = 4;
    if (device.threads <= few_threads && can_register(shape, device)) {
      made.plans.push_back(chunked.with("via", "registered"));
    }
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only(
        {"block", "cache", "chunk", "depth", "gather", "pack", "ramp", "threads", "via"});
    return read_schedule(chosen, shape, device, kernel_view::copied, default_chunk(shape, device));
  }

  [[nodiscard]] std::vector<plan> neighbours(const plan& from, const job_shape& shape,
                                             const device_info& device) const override {
    return steps(from, shape, device)
        .pack()
        .gather()
        .depth()
        .chunk()
        .threads()
        .cache()
        .ramp()
        .taken();
  }
};

}  // namespace

std::shared_ptr<const policy> make_pipelined_policy() {
  return std::make_shared<pipelined_policy>();
}

}  // namespace xferkit::detail
