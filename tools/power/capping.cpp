#include "power/capping.hpp"

#include <iostream>
#include <utility>

#include "util/printable.hpp"

namespace xferkit::power {

capping::capping(power_options options, const injection& counts)
    : counts_(counts), summary_{std::move(options)} {
  if (detail::settings_are_read_only()) {
    give_up(describe(detail::limit_change::read_only));
  } else if (!counts.obstacle().empty()) {
    give_up("launches cannot be counted");
  }
}

void capping::attend(const energy_meter& meter, double seconds) {
  if (over_) return;
  if (governor_) {
    if (const power_status now = governor_->status(); !now.active) give_up(now.reason);
    return;
  }
  if (meter.gpus().empty()) give_up(meter.obstacle());
  for (const metered_gpu& gpu : meter.gpus()) {
    if (counts_.launches_on(gpu.uuid) == 0) continue;
    start_seconds_ = seconds;
    govern(gpu);
    return;
  }
}

void capping::govern(const metered_gpu& gpu) {
  summary_.uuid = gpu.uuid;
  if (!claim_.take(gpu.uuid)) {
    give_up("another xferkit controls this GPU's power limit");
    return;
  }
  governor_.emplace(gpu.card, summary_.options, [this, uuid = gpu.uuid] {
    return static_cast<double>(counts_.launches_on(uuid));
  });
  if (const std::optional<unsigned> original = governor_->original_milliwatts()) {
    if (!guardian_.protect(gpu.uuid, *original)) {
      give_up("the process that would restore the limit did not start");
      return;
    }
    governor_->start();
  }
  const power_status now = governor_->status();
  summary_.applied = now.active;
  summary_.original_watts = now.original_watts;
  if (!now.active) give_up(now.reason);
}

void capping::give_up(const std::string& cause) {
  over_ = true;
  note_ = cause + "; only reporting";
  std::cerr << "xferkit: " + detail::printable(note_) + '\n';
}

void capping::interrupt() {
  if (over_) return;
  over_ = true;
  note_ = "a signal ended the capping";
  if (governor_) governor_->stop(note_);
}

void capping::around(void (*action)()) {
  const bool governing = governor_ && !over_;
  if (governing) governor_->stop("the program was suspended");
  action();
  if (governing) governor_->start();
}

void capping::finish(run_summary& summary) {
  if (governor_) {
    governor_->stop("the program ended");
    summary_.searches = governor_->decisions();
    for (detail::cap_decision& search : summary_.searches) search.seconds += start_seconds_;
    if (summary_.applied && summary.gpus.size() > 1) {
      summary.notes.push_back("only " + summary_.uuid + " was capped");
    }
  } else if (!over_) {
    note_ = "nothing was capped: the program was too short, or no launch was seen on the GPU";
  }
  if (!note_.empty()) summary.notes.push_back(note_);
  summary.capping = summary_;
}

}  // namespace xferkit::power
