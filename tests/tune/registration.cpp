// The user's memory is pinned only on request.

#include <atomic>

#include "context/context_state.hpp"
#include "support/cases.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

/// A job that notices when its input is pinned during a run.
struct watched_case : transform_case {
  watched_case() : transform_case(256 * kib) {}

  [[nodiscard]] any_job watched(context& device) {
    const auto memory = detail::access::state_of(device).machine.device.memory;
    return work([this, memory](chunk c, const word* from, word* to) {
      if (memory->probe(x.data()).kind == memory_kind::pinned) was_pinned = true;
      kernels::transform(c, from, to);
    });
  }

  std::atomic<bool> was_pinned{false};
};

/// Always offers to register.
class registering_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "registering"; }
  [[nodiscard]] offer propose(const job_shape& /*shape*/,
                              const device_info& /*device*/) const override {
    return {{plan(name())}, {}};
  }
  [[nodiscard]] schedule arrange(const plan& /*chosen*/, const job_shape& shape,
                                 const device_info& /*device*/) const override {
    schedule planned;
    planned.routes.assign(shape.buffers.size(), {host_access::registered});
    return planned;
  }
};

DEVICE_CASE("Only a named plan pins the user's memory by default", "") {
  context& device = source.next();
  watched_case data;
  const any_job work = data.watched(device);
  CAPTURE(device.tune(work));
  device.run(work);
  CHECK_FALSE(data.was_pinned);

  const tune_options named = racing({"pinned:via=registered"});
  CHECK(showing(device.tune(work, named), "pinned").status == status::ok);
  CHECK(data.was_pinned.exchange(false));
  CAPTURE(device.tune(work));
  device.run(work);
  CHECK_FALSE(data.was_pinned);
}

TEST_CASE("Online tuning and a user's policy pin the user's memory only if allowed") {
  for (const bool allowed : {false, true}) {
    context_options options = isolated();
    options.online_tuning = true;
    if (allowed) options.allow_registration = true;
    context device(host_device{}, options);
    device.add_policy(std::make_shared<registering_policy>());
    watched_case data;
    const any_job work = data.watched(device);
    for (int i = 0; i < 50 && !allowed; ++i) device.run(work);
    CHECK(showing(device.tune(work), "registering").status ==
          (allowed ? status::ok : status::skipped));
    CHECK(data.was_pinned == allowed);
  }
}

TEST_CASE("A stored decision to register is followed only if that is allowed, or frozen") {
  const temporary_folder folder;
  const std::string file = folder / "decisions.json";
  const plan registering("zero_copy:via=registered");
  watched_case data;
  context_options options;
  options.cache_dir = folder / "cache";
  context_options allowing = options;
  allowing.allow_registration = true;
  {
    context first(host_device{}, allowing);
    const any_job work = data.watched(first);
    static_cast<void>(first.tune(work));
    detail::context_state& state = detail::access::state_of(first);
    detail::decision made = state.records.decisions().at(0);
    made.plan = registering;
    state.records.cache().store(made);
  }
  context later(host_device{}, allowing);
  REQUIRE(later.plan_for(data.watched(later)) == registering);
  later.export_decisions(file);

  data.was_pinned = false;
  context usual(host_device{}, options);
  usual.run(data.watched(usual));
  CHECK(data.right());
  CHECK_FALSE(data.was_pinned);

  options.frozen_decisions = file;
  context frozen(host_device{}, options);
  frozen.run(data.watched(frozen));
  CHECK(data.was_pinned);
}

}  // namespace
}  // namespace xferkit::test
