#include "tune/tuning.hpp"

#include <xferkit/error.hpp>
#include <xferkit/results.hpp>

#include <iostream>
#include <sstream>
#include <utility>

#include "cli/values.hpp"
#include "context/context_state.hpp"
#include "tune/explain/format.hpp"
#include "tune/explain/print.hpp"
#include "tune/progress_line.hpp"

namespace xferkit::cli {
namespace {

constexpr std::string_view host_device_notice =
    "Running on the host device, a simulation made of CPU memory and threads.\n"
    "These timings say nothing about a GPU.\n";

/// A function can be so wrong that `tune` throws. Its job still gets a report, for the result file.
report tune_or_refuse(context& device, const any_job& work, const tune_options& options) {
  try {
    return device.tune(work, options);
  } catch (const error& failure) {
    if (failure.code() != errc::wrong_result) throw;
    report refused;
    refused.job = work.name();
    refused.tag = detail::access::data_of(work).tag;
    refused.backend = device.device().ordinal < 0 ? "host" : "cuda";
    refused.device = device.device().name;
    refused.objective = options.objective;
    refused.cold_cache = options.cold_cache;
    refused.items = work.items();
    const std::string& blamed = failure.details().plan;
    candidate& tried = refused.candidates.emplace_back();
    tried.plan = plan::parse(blamed.empty() ? "pageable" : blamed);
    tried.status = status::wrong;
    tried.reason = failure.what();
    return refused;
  }
}

}  // namespace

std::vector<option> tuning::options() {
  using text = const std::string&;
  return {
      {"--device", "N|host",
       fallback_ == without_gpu::fail
           ? "CUDA's number for a GPU (default: the current GPU)"
           : "CUDA's number for a GPU (default: the GPU if there is one, or host)",
       [this](text device) {
         context_options_.device = parse_gpu_or_host(device);
         host_wanted_ = !context_options_.device;
       }},
      {"--objective", "time|energy|edp|eds", "What to minimise (default: time)",
       [this](text name) {
         tune_options_.objective = parse_choice(
             name, {objective::time, objective::energy, objective::edp, objective::eds});
       }},
      {"--exhaustive", "", "Time every plan that the policies can reach",
       [this](text) { tune_options_.exhaustive = true; }},
      {"--budget", "SECONDS", "Stop tuning each job after about this long",
       [this](text seconds) { tune_options_.budget_seconds = parse_positive_number(seconds); }},
      {"--cold-cache", "", "Push the data out of the caches before each sample",
       [this](text) { tune_options_.cold_cache = true; }},
      {"--threads", "N", "Keep at most this many threads busy",
       [this](text count) { context_options_.threads = parse_positive_count(count); }},
      {"--plan", "TEXT", "Race only the plans given, beside plain cudaMemcpy; repeatable",
       [this](text wanted) { tune_options_.plans.push_back(plan::parse(wanted)); },
       option::given::repeatedly},
      output_.json_option(),
  };
}

context tuning::open_device() const {
  if (!host_wanted_) {
    try {
      return context(context_options_);
    } catch (const error& failure) {
      if (failure.code() != errc::no_device || context_options_.device) throw;
      if (fallback_ == without_gpu::fail) throw;
      output_.text() << "No GPU was found. " << host_device_notice << '(' << failure.what()
                     << ")\n\n";
      return context(host_device{}, context_options_);
    }
  }
  output_.text() << host_device_notice << '\n';
  return context(host_device{}, context_options_);
}

exit_status tuning::tune(context& device, const std::vector<job_factory>& jobs) const {
  return tune_each(device, [&](const job_sink& tune) {
    for (const job_factory& factory : jobs) tune(factory);
  });
}

exit_status tuning::tune_each(context& device,
                              const std::function<void(const job_sink&)>& produce) const {
  std::vector<report> reports;
  exit_status outcome = exit_status::fine;
  try {
    produce([&](const job_factory& factory) {
      output_.text().flush();
      const std::vector<std::string> failures = tune_one(device, factory, reports);
      output_.text() << (reports.size() > 1 ? "\n" : "") << reports.back() << std::flush;
      for (const std::string& failure : failures) {
        std::cerr << "xferkit: " << factory.label << ": " << failure << '\n';
        outcome = exit_status::check_failed;
      }
    });
  } catch (...) {
    if (!reports.empty()) write_reports(device, std::move(reports));
    throw;
  }
  if (reports.size() > 1) {
    output_.text() << "\nSummary\n\n" << detail::summary_table(reports) << std::flush;
  }
  write_reports(device, std::move(reports));
  return outcome;
}

std::vector<std::string> tuning::tune_one(context& device, const job_factory& factory,
                                          std::vector<report>& reports) const {
  progress_line progress(factory.label);
  progress.show("making data");
  const prepared_job prepared = factory.prepare(device);

  tune_options options = tune_options_;
  options.progress = [&](std::string_view step) { progress.show(step); };
  report& found = reports.emplace_back(tune_or_refuse(device, prepared.job, options));

  std::vector<std::string> failures;
  for (const candidate& entry : found.candidates) {
    if (entry.status != status::wrong) continue;
    failures.push_back(entry.plan.text() + " gave wrong results: " + entry.reason);
  }
  if (prepared.check && detail::has_winner(found)) {
    progress.show("checking the winner's results");
    candidate& winner = found.candidates.front();
    device.run(prepared.job, winner.plan);
    if (const auto mistake = prepared.check()) {
      failures.push_back("the winner, " + winner.plan.text() + ", failed the check: " + *mistake);
      winner.status = status::wrong;
      winner.reason = *mistake;
      found.bottleneck = bottleneck::unknown;
      found.verdict.clear();
      found.advice.clear();
    }
  }
  return failures;
}

void tuning::write_reports(const context& device, std::vector<report> reports) const {
  if (!output_.wants_json()) return;
  std::ostringstream document;
  write_results(document, {describe_environment(device), std::move(reports)});
  output_.write_json(document.str());
}

}  // namespace xferkit::cli
