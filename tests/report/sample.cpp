#include "report/sample.hpp"

namespace xferkit::test {

report sample_report() {
  report value;
  value.job = "saxpy";
  value.tag = "größe";
  value.backend = "cuda";
  value.device = "Example GPU";
  value.memory = "pageable";
  value.objective = objective::edp;
  value.cold_cache = true;
  value.items = 5'000'000'000;
  value.bytes_in = 64 << 20;
  value.bytes_out = 32 << 20;
  value.kernel_seconds = 0.0005;
  value.floor_seconds = 0.0016;
  value.baseline_seconds = 0.012;
  value.first_call_seconds = 0.03;
  value.tuning_seconds = 0.405;
  value.throttled_samples = 2;
  value.digest = "0123456789abcdef";
  value.candidates = {
      {plan::parse("pipelined:chunk=4MiB"), status::ok, "", 0.002, {0.0021, 0.002, 0.0019}, 0.5},
      {plan::parse("pipelined:chunk=1MiB"), status::ok, "", 0.003, {0.003}, {}},
      {plan("pageable"), status::ok, "", 0.012, {0.012, 0.012}, 2.25},
      {plan("pinned"), status::unverified, "the inputs are constant", 0.02, {0.02}, {}},
      {plan::parse("pipelined:chunk=64KiB"), status::wrong, "element 5 differs", 0, {}, {}},
      {plan("zero_copy"), status::failed, "out of pinned memory", 0, {}, {}},
      {plan::parse("pinned:via=registered"), status::skipped, "no registration", 0, {}, {}},
      {plan("managed"), status::skipped, "over the managed budget", 0, {}, {}}};
  value.bottleneck = bottleneck::host_copy;
  value.verdict = "Bound by the host's copying.";
  value.advice = {"Pinned memory would save 20%."};
  value.notes = {"These figures are made up."};
  value.timeline = {{activity::lane::upload, 0, 0, 0.0004},
                    {activity::lane::kernel, 0, 0.0004, 0.0005},
                    {activity::lane::download, 1, 0.0005, 0.0009}};
  return value;
}

results sample_results() {
  return {{{"backend", "cuda"}, {"gpu", "Example GPU"}, {"threads", "16"}, {"xferkit", "0.1.0"}},
          {sample_report()}};
}

std::string stored_sample() {
  return {
#include "stored_sample.inc"
  };
}

std::locale comma_locale() {
  struct commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  return {std::locale::classic(), new commas};
}

}  // namespace xferkit::test
