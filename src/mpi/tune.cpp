#include <xferkit/error.hpp>
#include <xferkit/mpi.hpp>

#include <algorithm>
#include <fstream>

#include "context/context_state.hpp"
#include "mpi/communicator.hpp"
#include "mpi/groups.hpp"
#include "plan/decisions/job_key.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

std::string cpu_model() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    if (line.rfind("model name", 0) == 0 || line.rfind("CPU part", 0) == 0) return line;
  }
  return {};
}

std::string hardware_of(const device_description& device) {
  const capabilities& can = device.capabilities;
  std::string text = device.name + ' ' + cpu_model();
  // Cards of one model differ by a few MiB with their drivers; MIG slices differ by more.
  text += ' ' + std::to_string((device.total_bytes + gib / 2) / gib) + ' ';
  for (const bool able :
       {can.mapping, can.registration, can.managed, can.concurrent_managed, can.pageable_access}) {
    text += able ? '1' : '0';
  }
  return text + std::to_string(can.copy_engines);
}

std::string request_of(const any_job& work, const tune_options& options, bool once) {
  std::string text = std::string(once ? "tune_once" : "tune") + " of job " + quote(work.name()) +
                     " by " + objective_key(options);
  if (options.exhaustive) text += ", exhaustive";
  if (options.cold_cache) text += ", with cold caches";
  for (const plan& asked : options.plans) text += ", plan " + asked.text();
  return text;
}

/// One collective call, from the point where every rank has a valid job.
class group_tuning {
 public:
  group_tuning(const communicator& everyone, const seat& place)
      : everyone_(everyone),
        group_(everyone.split(place.group, everyone.rank() == place.leader ? 0 : 1)),
        peers_([this](const std::string& message) { return exchange(message); },
               static_cast<std::size_t>(group_.size())) {}

  report run(decision_maker& plans, const bound_job& job, const tune_options& options, bool once) {
    try {
      std::optional<report> found = once ? recall(plans, job, options) : std::nullopt;
      if (!found) found = tune(plans, job, options);
      stage_ = done;
      peers_.wait_for_all();
      return std::move(*found);
    } catch (...) {
      stage_ = failed;
      peers_.abandon(describe_failure(everyone_.rank()));
      throw;
    }
  }

 private:
  static constexpr char working = 'w';
  static constexpr char done = 'd';
  static constexpr char failed = 'f';

  /// Each message ends with its sender's stage, so a rank that finishes early strands nobody.
  [[nodiscard]] std::vector<std::string> exchange(const std::string& message) const {
    std::vector<std::string> messages = group_.all_gather(message + stage_);
    std::string stages;
    for (std::string& each : messages) {
      stages += each.back();
      each.pop_back();
    }
    const auto some = [&](char stage) { return stages.find(stage) != std::string::npos; };
    if (some(working) && some(done) && !some(failed)) {
      throw error(errc::peer_failure, "the ranks fell out of step while tuning");
    }
    return messages;
  }

  std::optional<report> recall(decision_maker& plans, const bound_job& job,
                               const tune_options& options) {
    std::optional<report> stored = plans.recall(job, options, peers_.size());
    const std::string mine = stored ? stored->candidates.front().plan.text() : "";
    const bool differs = peers_.leaders(mine) != mine;
    return peers_.any(differs || !stored) ? std::nullopt : std::move(stored);
  }

  report tune(decision_maker& plans, const bound_job& job, const tune_options& options) {
    report found = plans.tune(job, options, peers_);
    if (!peers_.alone()) {
      found.notes.push_back(std::to_string(group_.size()) +
                            " ranks ran each plan at the same moment, and a sample is the slowest "
                            "one's time. Sizes, the limit and the timeline are this rank's.");
    }
    if (group_.size() != everyone_.size()) {
      found.notes.push_back(std::to_string(everyone_.size() - group_.size()) + " of " +
                            std::to_string(everyone_.size()) +
                            " ranks have other hardware, and were tuned apart.");
    }
    return found;
  }

  const communicator& everyone_;
  communicator group_;
  consensus peers_;
  char stage_ = working;
};

report tune_together(MPI_Comm ranks, context& device, const any_job& work,
                     const tune_options& options, bool once) {
  const communicator everyone(ranks);
  std::optional<context_lock> held;
  context_lock* mine = nullptr;
  const bound_job* job = nullptr;
  introduction hello;
  everyone.together([&] {
    mine = &held.emplace(&access::state_of(device));
    job = &mine->bind(work).job();
    const traffic bytes = declared_traffic(*job);
    hello = {bytes.in + bytes.out, hardware_of((*mine)->machine.device.description),
             request_of(work, options, once)};
  });

  std::vector<introduction> introductions;
  for (const std::string& text : everyone.all_gather(hello.text())) {
    introductions.push_back(introduction::parse(text));
  }
  group_tuning group(everyone, seat_of(everyone.rank(), introductions));
  report found;
  everyone.together([&] { found = group.run((*mine)->decisions, *job, options, once); });
  return found;
}

}  // namespace
}  // namespace xferkit::detail

namespace xferkit::mpi {

report tune(MPI_Comm ranks, context& device, const any_job& work, const tune_options& options) {
  return detail::tune_together(ranks, device, work, options, false);
}

report tune_once(MPI_Comm ranks, context& device, const any_job& work,
                 const tune_options& options) {
  return detail::tune_together(ranks, device, work, options, true);
}

}  // namespace xferkit::mpi
