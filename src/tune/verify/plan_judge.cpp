#include "tune/verify/plan_judge.hpp"

#include <algorithm>
#include <utility>

#include "job/shape.hpp"
#include "platform/trace_range.hpp"
#include "util/text.hpp"

namespace xferkit::detail {

plan_judge::plan_judge(working_copy& data, const proposer& plans, verifier& checks, engine& machine,
                       consensus& peers, judging_facts facts)
    : data_(data),
      plans_(plans),
      checks_(checks),
      machine_(machine),
      peers_(peers),
      facts_(std::move(facts)),
      self_difference_(peers.first_said(checks.self_difference())) {}

std::vector<proposal> plan_judge::agree_on(const std::function<std::vector<proposal>()>& propose) {
  if (peers_.alone()) return propose();
  std::string text;
  // This process may lack the leader's policy.
  static_cast<void>(failure_of([&] {
    for (const proposal& each : propose()) text += each.plan.text() + '\t' + each.refusal + '\0';
  }));
  text = peers_.leaders(text);
  std::vector<proposal> agreed;
  for (const std::string_view line : split(text, '\0')) {
    if (line.empty()) continue;
    const std::size_t tab = std::min(line.find('\t'), line.size());
    agreed.push_back({plan::parse(line.substr(0, tab)), std::string(trim(line.substr(tab)))});
  }
  return agreed;
}

std::string plan_judge::objection_to(admission& added) {
  schedule& planned = added.way.schedule;
  std::string unsafe;
  std::string objection = failure_of([&] {
    planned = plans_.arrange(added.way.plan);
    const bool has_run = added.way.plan == checks_.whole().plan && planned.chunk_bytes != 0;
    const auto layout_of = [&](const bound_job& job) {
      // No guess about scratch memory may refuse the reference's own pieces.
      return has_run ? lay_out_within_budgets(job, planned, machine_)
                     : check_schedule(job, planned, machine_);
    };
    const layout laid = layout_of(*facts_.whole_job);
    const by_kind<std::size_t>& need = laid.flow.need;
    added.need = need_of(
        planned, need[memory_kind::pinned] + need[memory_kind::managed] + need[memory_kind::device],
        laid.chunks());
    added.chunked = laid.chunks() > 1;
    added.outgrows = laid.chunks() != 0 && laid.bounds[1] > data_.job().items;
    added.chunks_vary =
        !facts_.constant_inputs && layout_of(data_.job()).bounds != checks_.bounds();
    unsafe = checks_.why_unsafe(planned, laid);
  });
  if (objection.empty()) objection = unsafe;
  const bool named = std::count(facts_.named->begin(), facts_.named->end(), added.way.plan) != 0;
  if (objection.empty() && registers(planned) && !machine_.may_register && !named)
    objection = "it would pin your memory, which only a named plan or allow_registration permits";
  if (objection.empty() && planned.chunk_bytes != 0)
    objection = why_chunks_round(*facts_.whole_job);
  if (objection.empty() && planned.cpu_threads != 0) {
    objection = why_cpu_rounds(*facts_.whole_job);
    if (objection.empty()) objection = facts_.why_not_cpu;
  }
  return objection;
}

plan_judge::admission plan_judge::admit(const proposal& proposed) {
  admission added;
  added.way.plan = proposed.plan;
  added.objection =
      peers_.first_said(proposed.refusal.empty() ? objection_to(added) : proposed.refusal);
  added.need = peers_.largest(added.need);
  added.divides = peers_.any(added.way.schedule.chunk_bytes != 0);
  added.chunked = peers_.any(added.chunked);
  added.chunks_vary = peers_.any(added.chunks_vary);
  added.outgrows = peers_.any(added.outgrows);
  schedule uncut = added.way.schedule;
  uncut.chunk_bytes = 0;
  added.copied = !peers_.any(!is_whole_and_copied(uncut));
  added.whole_and_copied = added.copied && !added.divides;
  return added;
}

// Mapping or the CPU may be at fault instead. They are not if the same routes are wrong in the
// reference's pieces too.
bool plan_judge::are_chunks_at_fault(const arranged_plan& wrong) {
  arranged_plan whole = wrong;
  whole.schedule.chunk_bytes = 0;
  const bool is_like_the_reference = is_whole_and_copied(whole.schedule);
  whole.schedule.chunk_bytes = checks_.whole().schedule.chunk_bytes;
  whole.schedule.ramp = false;
  if (whole.schedule.cpu_threads != 0) whole.schedule.cpu_threads = whole.schedule.threads;
  bool at_fault = true;
  if (!is_like_the_reference) {
    static_cast<void>(failure_of([&] { at_fault = checks_.verify(whole).difference.empty(); }));
  }
  return at_fault;
}

plan_judge::outcome plan_judge::check(const admission& admitted) {
  const trace_range traced("verify");
  const arranged_plan& way = admitted.way;
  const std::string refusal =
      peers_.first_said(failure_of([&] { machine_.new_run(data_.job())->warm_up(way.schedule); }));
  if (!refusal.empty()) return {status::skipped, refusal};

  verifier::verdict found;
  bool lacks_room = false;  // For scratch memory, which shows only once the function runs.
  const std::string failure = peers_.first_said(failure_of([&] {
    try {
      found = checks_.verify(way);
    } catch (const error& thrown) {
      lacks_room = thrown.code() == errc::out_of_memory;
      throw;
    }
  }));
  if (!failure.empty()) return {peers_.any(lacks_room) ? status::skipped : status::failed, failure};
  const std::string unregistered = peers_.first_said(found.registration_failure);
  if (!unregistered.empty()) return {status::skipped, unregistered};

  const std::string difference = peers_.first_said(found.difference);
  if (difference.empty()) return {status::ok, {}, peers_.largest(found.seconds)};
  const bool is_cut = admitted.chunked || checks_.is_in_pieces();
  return {status::wrong, difference, 0,
          peers_.any(is_cut && !found.difference.empty() && are_chunks_at_fault(way))};
}

}  // namespace xferkit::detail
