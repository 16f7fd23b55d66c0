#include <atomic>
#include <stdexcept>

#include "mpi/ranks.hpp"

namespace xferkit::test {
namespace {

/// Plain copies under another name.
class local_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "local"; }
  [[nodiscard]] offer propose(const job_shape& /*shape*/,
                              const device_info& /*device*/) const override {
    return {{plan(name())}, {}};
  }
  [[nodiscard]] schedule arrange(const plan& /*chosen*/, const job_shape& shape,
                                 const device_info& /*device*/) const override {
    schedule planned;
    planned.routes.resize(shape.buffers.size());
    return planned;
  }
};

struct ending {
  std::string message;  ///< Empty if nothing was thrown.
  bool by_peer = false;
};

ending ending_of(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const error& failure) {
    return {failure.what(), failure.code() == errc::peer_failure};
  } catch (const std::exception& failure) {
    return {failure.what()};
  }
}

void check_all_fail(int culprit, const char* cause, const std::function<void()>& call) {
  const ending end = ending_of(call);
  CAPTURE(my_rank(), end.message);
  CHECK(contains(end.message, cause));
  CHECK(end.by_peer == (my_rank() != culprit));
  if (end.by_peer) {
    CHECK(contains(end.message, "another process failed: rank " + std::to_string(culprit)));
  }
}

void check_throwing_rank(context device) {
  problem data;
  const bool culprit = my_rank() == 1;
  const tune_options options = among({"pipelined:chunk=8KiB"});
  check_all_fail(1, "out of luck", [&] {
    const any_job work = data.job([&](const chunk&) {
      if (culprit) throw std::runtime_error("out of luck");
    });
    mpi::tune(world(), device, work, options);
  });

  const any_job whole_only = data.job([&](const chunk& part) {
    if (culprit && part.begin != 0) throw std::runtime_error("no chunks here");
  });
  const report found = mpi::tune(world(), device, whole_only, options);
  CHECK(entry_of(found, "pipelined").status == status::failed);
  CHECK(contains(entry_of(found, "pipelined").reason, "no chunks here"));
  CHECK(data.runs_on(device));
}

TEST_CASE("A function that throws on one rank fails the call or the plan", "[.host-ranks]") {
  check_throwing_rank(host_context());
}

TEST_CASE("A function that throws on one rank of a GPU fails the call or the plan",
          "[.gpu-ranks]") {
  check_throwing_rank(mpi::make_context(world(), isolated()));
}

TEST_CASE("A context that one rank cannot make fails on all", "[.host-ranks]") {
  context_options options = isolated();
  if (my_rank() == 3) options.frozen_decisions = "/nonexistent/decisions.json";
  check_all_fail(3, "decisions.json", [&] { static_cast<void>(host_context({}, options)); });
}

TEST_CASE("Bad arguments on one rank fail on all", "[.host-ranks]") {
  context device = host_context();
  problem data;
  const bool culprit = my_rank() == 2;
  check_all_fail(2, "", [&] { mpi::tune(world(), device, culprit ? any_job() : data.job()); });

  tune_options options;
  options.budget_seconds = culprit ? -1 : 1;
  check_all_fail(2, "negative", [&] { mpi::tune(world(), device, data.job(), options); });

  options.exhaustive = culprit;
  const ending end = ending_of([&] { mpi::tune(world(), device, data.job(), options); });
  CHECK(contains(end.message, "rank 2 for tune of job 'transform' by time, exhaustive"));
  CHECK(contains(ending_of([&] { mpi::tune(MPI_COMM_NULL, device, data.job()); }).message, "null"));
}

TEST_CASE("A failure in one group fails the others", "[.host-ranks]") {
  host_device hardware;
  hardware.capabilities.managed = my_rank() < 2;
  context device = host_context(hardware);
  problem data;
  tune_options options = among({"pinned"});
  options.progress = [](std::string_view step) {
    if (my_rank() == 3 && step == "pinned") throw std::runtime_error("interrupted");
  };
  check_all_fail(3, "interrupted", [&] { mpi::tune(world(), device, data.job(), options); });
}

TEST_CASE("What one rank lacks, all ranks skip", "[.host-ranks]") {
  context_options options = isolated();
  if (my_rank() == 2) options.budgets.managed = 1;
  context device = host_context({}, options);
  if (my_rank() != 1) device.add_policy(std::make_shared<local_policy>());
  problem data(64);

  tune_options everything;
  everything.exhaustive = true;
  const report found = mpi::tune(world(), device, data.job(), everything);
  CHECK(same_on_all(ranking(found)));
  CHECK(entry_of(found, "local").status == status::skipped);
  CHECK(contains(entry_of(found, "local").reason, "no policy 'local'"));
  CHECK(entry_of(found, "managed").status == status::skipped);
  CHECK(contains(entry_of(found, "managed").reason, "budget"));

  check_all_fail(1, "no policy", [&] { mpi::tune(world(), device, data.job(), among({"local"})); });
}

TEST_CASE("Results that are wrong on one rank rule a plan out on all", "[.host-ranks]") {
  context device = host_context();
  problem data;
  const any_job work = job("forgets", data.x.size(), in(data.x).split(), out(data.y).split())
                           .cpu([culprit = my_rank() == 3](chunk c, const word* x, word* y) {
                             if (culprit) c.begin = 0;
                             kernels::transform(c, x, y);
                           });
  const report found = mpi::tune(world(), device, work, among({"pipelined:chunk=8KiB"}));
  CHECK(entry_of(found, "pipelined").status == status::wrong);
}

TEST_CASE("A device call that fails on one rank never splits the ranks", "[.host-ranks]") {
  problem data(64);
  for (int failing = 1; failing < 200; failing += 1 + failing / 2) {
    for (const auto fault : {host_device::fault::error, host_device::fault::sticky}) {
      std::atomic<int> calls_left{0};
      host_device hardware;
      hardware.on_call = [&](std::string_view) {
        return --calls_left == 0 ? fault : host_device::fault::none;
      };
      context device(hardware, isolated());
      if (my_rank() == failing % 4) calls_left = failing;

      tune_options options = among({"pinned"});
      options.budget_seconds = 0.1;
      std::string outcome = "failed";
      ending_of([&] { outcome = ranking(mpi::tune(world(), device, data.job(), options)); });
      CAPTURE(failing, outcome);
      CHECK(same_on_all(outcome));
    }
  }
}

}  // namespace
}  // namespace xferkit::test
