#include <xferkit/results.hpp>

#include <deque>
#include <sstream>
#include <vector>

#include "calls.hpp"

namespace xferkit::c {
namespace {

/// A report with all that it points to.
class owned_report : public xk_report {
 public:
  owned_report(const report& found, const context& where) : xk_report{} {
    std::ostringstream printed;
    std::ostringstream stored;
    printed << found;
    results file{{{"backend", found.backend}}, {found}};
    // Describing the machine loads the link, which a decision that was only recalled must not.
    if (found.tuning_seconds > 0) file.environment = describe_environment(where);
    write_results(stored, file);
    for (const candidate& each : found.candidates) {
      pointers_.push_back(&rows_.emplace_back(
          xk_candidate{keep(each.plan.text()), keep(to_string(each.status)), keep(each.reason),
                       each.median_seconds, each.scaled_from_items}));
    }
    text = keep(printed.str());
    json = keep(stored.str());
    candidates = pointers_.data();
    candidate_count = pointers_.size();
    baseline_seconds = found.baseline_seconds;
    kernel_seconds = found.kernel_seconds;
    floor_seconds = found.floor_seconds;
    untuned_seconds = found.untuned_seconds;
  }

 private:
  const char* keep(std::string_view added) { return texts_.emplace_back(added).c_str(); }

  std::deque<std::string> texts_;
  std::deque<xk_candidate> rows_;
  std::vector<const xk_candidate*> pointers_;
};

objective objective_of(int given) {
  switch (given) {
    case XK_TIME: return objective::time;
    case XK_ENERGY: return objective::energy;
    case XK_EDP: return objective::edp;
    case XK_EDS: return objective::eds;
    default: refuse("the objective is none of XK_TIME, XK_ENERGY, XK_EDP and XK_EDS");
  }
}

tune_options options_of(const xk_tune_options& given) {
  tune_options options;
  if (given.budget_seconds != 0) options.budget_seconds = given.budget_seconds;
  options.exhaustive = (given.flags & XK_EXHAUSTIVE) != 0;
  options.cold_cache = (given.flags & XK_COLD_CACHE) != 0;
  options.language = (given.flags & XK_FOR_FORTRAN) != 0 ? language::fortran : language::c;
  options.objective = objective_of(given.objective);
  refuse_negative({given.plan_count}, "plan_count");
  for (std::size_t i = 0; i < given.plan_count; ++i) {
    options.plans.emplace_back(&required((&required(given.plans, "plans"))[i], "one of the plans"));
  }
  if (given.progress != nullptr) {
    options.progress = [given](std::string_view step) {
      given.progress(std::string(step).c_str(), given.user);
    };
  }
  if (given.between_runs != nullptr) {
    options.between_runs = [given] {
      const int result = given.between_runs(given.user);
      if (result != 0)
        throw function_failure("between_runs returned " + std::to_string(result), result);
    };
  }
  return options;
}

xk_status tune_by(decltype(&context::tune) method, xk_context* handle, const xk_job* job,
                  const xk_tune_options* given, xk_report** result) {
  return guarded([&] {
    if (result != nullptr) *result = nullptr;
    context& device = context_of(handle);
    const tune_options options = options_of(
        read_struct(given, "xk_tune_options", XK_EXHAUSTIVE | XK_COLD_CACHE | XK_FOR_FORTRAN));
    const report found = (device.*method)(job_of(job, handle), options);
    if (result != nullptr) *result = new owned_report(found, device);
  });
}

}  // namespace
}  // namespace xferkit::c

xk_status xk_tune(xk_context* context, const xk_job* job, const xk_tune_options* options,
                  xk_report** report) {
  return xferkit::c::tune_by(&xferkit::context::tune, context, job, options, report);
}

xk_status xk_tune_once(xk_context* context, const xk_job* job, const xk_tune_options* options,
                       xk_report** report) {
  return xferkit::c::tune_by(&xferkit::context::tune_once, context, job, options, report);
}

void xk_report_destroy(xk_report* report) {
  delete static_cast<xferkit::c::owned_report*>(report);
}
