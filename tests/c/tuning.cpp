#include <xferkit/results.hpp>

#include <array>

#include "handles.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

using report_handle = std::unique_ptr<xk_report, decltype(&xk_report_destroy)>;

constexpr std::array raced{small_chunks, "zero_copy"};

xk_tune_options short_race() {
  xk_tune_options options{sizeof options, 0.2};
  options.plans = raced.data();
  options.plan_count = raced.size();
  return options;
}

report_handle tuned(decltype(&xk_tune) tune, const context_handle& device, const job_handle& job,
                    const xk_tune_options& options) {
  xk_report* report = nullptr;
  require_ok(tune(device.get(), job.get(), &options, &report));
  return {report, xk_report_destroy};
}

std::string planned_for(const context_handle& device, const job_handle& job) {
  std::array<char, 200> text{};
  require_ok(xk_plan_for(device.get(), job.get(), text.data(), text.size()));
  return text.data();
}

void count_call(void* calls) {
  ++*static_cast<int*>(calls);
}

DEVICE_CASE("Tuning reports, changes no data, and is remembered", "") {
  const temporary_folder folder;
  const std::string cache = folder / "cache";
  const std::string exported = folder / "decisions.json";
  xk_context_options stored = without_cache();
  stored.cache_dir = cache.c_str();
  const auto device = open_context(source.on_gpu(), stored);

  update_case data(10'000);
  int resets = 0;
  int steps = 0;
  data.parts.description.tag = "tagged";
  data.parts.description.user = &resets;
  data.parts.description.reset = count_call;
  const auto job = data.parts.make();
  xk_tune_options options{sizeof options, 0.5};
  options.user = &steps;
  options.progress = [](const char* /*step*/, void* user) { count_call(user); };
  const auto found = tuned(xk_tune, device, job, options);
  CHECK(data.is_untouched());
  CHECK((resets > 0 && steps > 0));

  const report parsed = read_results(found->json, "json").reports.at(0);
  CHECK(parsed.tag == "tagged");
  CHECK(parsed.baseline_seconds == found->baseline_seconds);
  CHECK(parsed.kernel_seconds == found->kernel_seconds);
  CHECK(parsed.floor_seconds == found->floor_seconds);
  REQUIRE(found->candidate_count == parsed.candidates.size());
  for (std::size_t i = 0; i < found->candidate_count; ++i) {
    CHECK(found->candidates[i]->plan == parsed.candidates.at(i).plan.text());
    CHECK(found->candidates[i]->status == to_string(parsed.candidates[i].status));
    CHECK(found->candidates[i]->median_seconds == parsed.candidates[i].median_seconds);
  }
  const std::string winner = found->candidates[0]->plan;
  CHECK(std::string(found->text).find("verdict") != std::string::npos);
  CHECK(planned_for(device, job) == winner);

  const xk_tune_options defaults{sizeof defaults};
  const auto recalled = tuned(xk_tune_once, open_context(source.on_gpu(), stored), job, defaults);
  CHECK(recalled->candidate_count == 1);
  CHECK(recalled->candidates[0]->plan == winner);

  require_ok(xk_export_decisions(device.get(), exported.c_str()));
  xk_context_options frozen = without_cache();
  frozen.frozen_decisions = exported.c_str();
  CHECK(planned_for(open_context(source.on_gpu(), frozen), job) == winner);
}

TEST_CASE("Tuning calls the step between runs") {
  const update_case data(1000);
  int calls = 0;
  xk_tune_options options = short_race();
  options.between_runs = [](void* user) {
    count_call(user);
    return 0;
  };
  options.user = &calls;
  tuned(xk_tune, open_context(), data.parts.make(), options);
  CHECK(calls > 0);
}

TEST_CASE("The step between runs can stop the tuning") {
  const update_case data(1000);
  xk_tune_options options = short_race();
  options.between_runs = [](void*) { return 7; };
  check_fails(xk_tune(open_context().get(), data.parts.make().get(), &options, nullptr),
              "between_runs returned 7", XK_FUNCTION_FAILED);
  CHECK(xk_last_error()->code == 7);
  CHECK(data.is_untouched());
}

TEST_CASE("Tuning compares within a tolerance") {
  const std::vector<float> y(10'000);
  job_parts parts(y.size(), {buffer_of(XK_OUT, xk_array(y.data(), y.size() / 2, XK_FLOAT_COMPLEX))},
                  [](const xk_chunk* c, void*) {
                    std::fill_n(part<float>(c, 0), 2 * c->size, c->size == c->total ? 8 : 8.5F);
                    return 0;
                  });
  parts.description.items /= 2;
  const auto status_in_chunks = [&](double relative, double absolute) -> std::string {
    parts.buffers[0].relative_tolerance = relative;
    parts.buffers[0].absolute_tolerance = absolute;
    xk_tune_options options = short_race();
    options.plan_count = 1;
    const auto found = tuned(xk_tune, open_context(), parts.make(), options);
    const xk_candidate* const first = found->candidates[0];
    return (first->plan == std::string(small_chunks) ? first : found->candidates[1])->status;
  };
  CHECK(status_in_chunks(0, 0) == "wrong");
  CHECK(status_in_chunks(0, 0.1) == "wrong");
  CHECK(status_in_chunks(0.1, 0) == "ok");
}

}  // namespace
}  // namespace xferkit::test
