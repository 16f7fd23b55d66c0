#include "compare/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "report/markup.hpp"
#include "tune/explain/format.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::compare {
namespace {

auto work_of(const report& value) {
  return std::tie(value.job, value.tag, value.memory, value.items, value.objective,
                  value.cold_cache);
}

auto identity_of(const report& value) {
  return std::tuple_cat(work_of(value), std::tie(value.bytes_in, value.bytes_out));
}

/// A job that `tune` refused has no sizes, so it takes the place of a namesake that is missing.
void pair_refused(std::vector<job_comparison>& jobs) {
  for (job_comparison& refused : jobs) {
    if (!refused.before.empty() || refused.after.empty()) continue;
    const report& subject = refused.subject();
    if (!subject.memory.empty() || detail::has_winner(subject)) continue;
    const auto missing = std::find_if(jobs.begin(), jobs.end(), [&](const job_comparison& job) {
      return job.after.empty() && !job.before.empty() && job.subject().job == subject.job &&
             job.subject().tag == subject.tag && job.subject().items == subject.items;
    });
    if (missing != jobs.end()) missing->after.swap(refused.after);
  }
}

/// A job whose items stayed while its bytes changed is still that job, unless there is a choice.
void pair_resized(std::vector<job_comparison>& jobs) {
  std::map<decltype(work_of(std::declval<const report&>())), std::vector<job_comparison*>> lonely;
  for (job_comparison& job : jobs) {
    if ((job.before.empty() || job.after.empty()) && job.subject().items != 0) {
      lonely[work_of(job.subject())].push_back(&job);
    }
  }
  for (const auto& [work, alike] : lonely) {
    if (alike.size() == 2 && alike[0]->after.empty() && alike[1]->before.empty()) {
      alike[0]->after.swap(alike[1]->after);
    }
  }
}

std::vector<job_comparison> pair_jobs(const results& before, const results& after) {
  std::vector<job_comparison> jobs;
  std::map<decltype(identity_of(std::declval<const report&>())), std::size_t> places;
  const auto job_for = [&](const report& value) -> job_comparison& {
    const auto [place, is_new] = places.emplace(identity_of(value), jobs.size());
    return is_new ? jobs.emplace_back() : jobs[place->second];
  };
  for (const report& value : before.reports) job_for(value).before.push_back(&value);
  for (const report& value : after.reports) job_for(value).after.push_back(&value);
  pair_resized(jobs);
  pair_refused(jobs);
  const auto emptied = [](const job_comparison& job) {
    return job.before.empty() && job.after.empty();
  };
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), emptied), jobs.end());
  return jobs;
}

/// The winner's samples from each run that has any.
runs winning_samples(const job_runs& side, bool over_floor) {
  runs found;
  for (const report* run : side) {
    if (!detail::has_winner(*run)) continue;
    const candidate& winner = run->best();
    // A file without a two-way time has that time as its floor.
    const double floor = run->two_way_seconds > 0 ? run->two_way_seconds : run->floor_seconds;
    std::vector<double> usable;
    const auto add = [&](double seconds) {
      const double value = over_floor ? seconds / floor : seconds;
      if (std::isnormal(value)) usable.push_back(value);
    };
    for (const double seconds : winner.samples_seconds) add(seconds);
    if (usable.empty()) add(winner.median_seconds);
    if (!usable.empty()) found.push_back(std::move(usable));
  }
  return found;
}

std::optional<std::string> wrong_result_in(const job_runs& side) {
  for (const report* run : side) {
    for (const candidate& entry : run->candidates) {
      if (entry.status != status::wrong) continue;
      return entry.plan.text() + " gave wrong results" + (entry.reason.empty() ? "" : ": ") +
             entry.reason;
    }
  }
  return std::nullopt;
}

bool mixes_host_and_gpu(const job_comparison& job) {
  std::set<bool> on_host;
  for (const job_runs* side : {&job.before, &job.after}) {
    for (const report* run : *side) on_host.insert(run->backend == "host");
  }
  return on_host.size() > 1;
}

/// The distinct values of one text over a job's runs.
template <class Text>
std::string distinct(const job_runs& side, Text text_of) {
  std::set<std::string> seen;
  for (const report* run : side) seen.insert(text_of(*run));
  seen.erase("");
  return detail::join({seen.begin(), seen.end()}, " or ");
}

std::string what_else_changed(const job_comparison& job) {
  const report& old_run = *job.before.front();
  const report& new_run = *job.after.front();
  if (identity_of(old_run) != identity_of(new_run)) {
    const auto traffic = [](const report& run) {
      return detail::readable_size(run.bytes_in) + " in and " +
             detail::readable_size(run.bytes_out) + " out";
    };
    return "it moves " + traffic(new_run) + ", and moved " + traffic(old_run);
  }
  const auto winner = [](const report& run) {
    return detail::has_winner(run) ? run.best().plan.text() : std::string();
  };
  const std::string old_plan = distinct(job.before, winner);
  const std::string new_plan = distinct(job.after, winner);
  return old_plan == new_plan ? "" : "the winner is " + new_plan + ", and was " + old_plan;
}

void judge_times(job_comparison& job, const rules& chosen) {
  const runs before = winning_samples(job.before, chosen.share_of_floor);
  const runs after = winning_samples(job.after, chosen.share_of_floor);
  if (before.empty() || after.empty()) {
    job.reason = std::string(before.empty() ? "the old" : "the new") + " file has no " +
                 (chosen.share_of_floor ? "time or no floor" : "time") +
                 " for it; tune it again, without a time budget";
    return;
  }
  job.times = judge(before, after, chosen.threshold);
  job.verdict = job.times->verdict;
  if (job.verdict == verdict::unclear) {
    job.reason =
        "the samples are too few or too noisy to tell; tune three times on each side, and compare "
        "the files that `xferkit report A B C --json MERGED` makes of them";
  } else if (job.verdict != verdict::same) {
    job.reason = what_else_changed(job);
  }
}

void judge_job(job_comparison& job, const rules& chosen) {
  const auto settle = [&](verdict reached, std::string reason) {
    job.verdict = reached;
    job.reason = std::move(reason);
  };
  const auto won = [](const report* run) { return detail::has_winner(*run); };
  if (const auto mistake = wrong_result_in(job.after)) {
    settle(verdict::wrong, *mistake);
  } else if (job.after.empty()) {
    settle(verdict::gone, "the new file lacks it; if that is intended, renew the old file");
  } else if (!std::all_of(job.after.begin(), job.after.end(), won)) {
    settle(verdict::gone, "no plan could run it");
  } else if (job.before.empty()) {
    settle(verdict::added, "");
  } else if (mixes_host_and_gpu(job)) {
    settle(verdict::unclear, "a GPU against the host device; measure both files on one kind");
  } else {
    judge_times(job, chosen);
  }
  job.fails = job.verdict == verdict::slower || job.verdict == verdict::gone ||
              job.verdict == verdict::wrong || (chosen.strict && job.verdict == verdict::unclear);
}

std::vector<difference> environment_differences(const results& before, const results& after) {
  std::map<std::string, difference> fields;
  const auto field = [&](const std::string& key) -> difference& {
    return fields.emplace(key, difference{key, "(absent)", "(absent)"}).first->second;
  };
  for (const auto& [key, value] : before.environment) field(key).before = value;
  for (const auto& [key, value] : after.environment) field(key).after = value;
  std::vector<difference> found;
  for (const auto& [key, both] : fields) {
    if (both.before != both.after) found.push_back(both);
  }
  return found;
}

std::set<std::string> backends_of(const results& file) {
  std::set<std::string> backends;
  for (const report& value : file.reports) backends.insert(value.backend);
  backends.erase("");
  return backends;
}

void add_notes(comparison& found, const results& before, const results& after) {
  const std::set<std::string> old_backends = backends_of(before);
  const std::set<std::string> new_backends = backends_of(after);
  const bool unlike =
      !old_backends.empty() && !new_backends.empty() && old_backends != new_backends;
  if (unlike || std::any_of(found.jobs.begin(), found.jobs.end(), mixes_host_and_gpu)) {
    found.obstacle = "timings from the host device cannot be compared with a GPU's";
  } else if (new_backends.count("host") != 0) {
    found.notes.emplace_back("These are the host device's timings: they say nothing about a GPU.");
  }
  if (found.environment.size() > 1) {
    found.notes.emplace_back(
        "More than one thing changed, so this is no controlled experiment: no single difference "
        "can be taken for the cause.");
  }
  const auto names_gpu = [](const difference& field) { return field.what == "gpu"; };
  if (found.obstacle.empty() && !found.rules.share_of_floor &&
      std::any_of(found.environment.begin(), found.environment.end(), names_gpu)) {
    found.notes.emplace_back(
        "The GPUs differ. To judge the code rather than the machine, add --share-of-floor.");
  }
}

}  // namespace

bool comparison::passed() const {
  const auto fails = [](const job_comparison& job) { return job.fails; };
  return obstacle.empty() && std::none_of(jobs.begin(), jobs.end(), fails);
}

comparison compare_results(const results& before, const results& after, const rules& chosen) {
  comparison found;
  found.rules = chosen;
  found.jobs = pair_jobs(before, after);
  for (job_comparison& job : found.jobs) {
    judge_job(job, chosen);
    const auto digest = [](const report& run) { return run.digest; };
    const difference outputs{render::job_label(job.subject()), distinct(job.before, digest),
                             distinct(job.after, digest)};
    if (!outputs.before.empty() && !outputs.after.empty() && outputs.before != outputs.after) {
      found.digests.push_back(outputs);
    }
  }
  found.environment = environment_differences(before, after);
  add_notes(found, before, after);
  return found;
}

std::string_view to_string(verdict value) noexcept {
  switch (value) {
    case verdict::same: return "same";
    case verdict::faster: return "faster";
    case verdict::slower: return "slower";
    case verdict::unclear: break;
    case verdict::added: return "added";
    case verdict::gone: return "gone";
    case verdict::wrong: return "wrong";
  }
  return "unclear";
}

}  // namespace xferkit::compare
