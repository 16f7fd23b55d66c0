#include "plan/decisions/findings_book.hpp"

#include <atomic>

#include "plan/decisions/job_key.hpp"

namespace xferkit::detail {
namespace {

std::atomic<std::size_t> findings_made{0};

}  // namespace

std::size_t findings_book::changes() {
  return findings_made;
}

job_findings findings_book::about(const bound_job& job) {
  const decision_key key = findings_key(job, machine_);
  const job_findings stored = cache_.load_findings(key);
  if (!stored.had_wrong_plan && found_.count({key.job, key.tag}) == 0) return {};
  job_findings& held = found_[{key.job, key.tag}][key.declarations];
  held.add(stored);
  return held;
}

job_findings findings_book::known(const decision_key& key) const {
  const auto kind = found_.find({key.job, key.tag});
  if (kind == found_.end() || kind->second.count(key.declarations) == 0) return {};
  return kind->second.at(key.declarations);
}

job_findings findings_book::about_its_kind(const bound_job& job) {
  job_findings all = about(job);
  const auto kind = found_.find({job.source->name, job.source->tag});
  if (kind == found_.end()) return all;
  for (const auto& [declarations, each] : kind->second) all.add(each);
  return all;
}

void findings_book::add(const bound_job& job, const job_findings& found) {
  job_findings all = about(job);
  if (!all.add(found)) return;
  const decision_key key = findings_key(job, machine_);
  found_[{key.job, key.tag}][key.declarations] = all;
  cache_.store_findings(key, all);
  ++findings_made;
}

}  // namespace xferkit::detail
