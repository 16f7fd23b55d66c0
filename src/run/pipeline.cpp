#include "run/pipeline.hpp"

#include <algorithm>

namespace xferkit::detail {

pipeline::pipeline(const backend& device, team& workers, scratch& temporaries)
    : device_(device), queues_(*device.queues), workers_(workers), scratch_(temporaries) {}

void pipeline::prepare(run_state& run) {
  while (slots_.size() < run.laid.slots) {
    slots_.push_back(std::make_unique<chunk_slot>(device_, scratch_, slots_.size()));
  }
  up_.reset(run.laid.up, run.arenas[memory_kind::pinned], queues_);
  down_.reset(run.laid.down, run.arenas[memory_kind::pinned], queues_);
  run_ = &run;
  one_queue_ = run.laid.chunks() == 1;
  appends_ = std::any_of(run.job->buffers.begin(), run.job->buffers.end(),
                         [](const auto& buffer) { return buffer.role() == buffer_role::append; });
  chunks_left_ = true;
  upload_queued_ = false;
  count_ = {};
}

void pipeline::run() {
  backoff idle;
  while (chunks_left_ || count_.chunks_retired < count_.chunks_opened) {
    bool moved = start_fill();
    moved = start_upload() || moved;
    moved = start_download() || moved;
    moved = start_drain() || moved;
    moved = retire_block() || moved;
    if (moved || workers_.help(urgency::fill)) {
      idle.reset();
    } else {
      idle.pause();
    }
  }
}

void pipeline::quiesce() noexcept {
  up_.finish_host_steps(workers_);
  down_.finish_host_steps(workers_);
  drain_quietly(queues_);
}

queue pipeline::queue_for(direction way) const {
  if (one_queue_) return queue::compute;
  return way == direction::up ? queue::upload : queue::download;
}

void pipeline::queue_device_steps(const block& ready, direction way) {
  const queue on = queue_for(way);
  const auto lane = way == direction::up ? activity::lane::upload : activity::lane::download;
  run_observer* const observer = run_->observer;
  if (observer != nullptr) observer->entering(lane, on, slot(ready.ticket).chunk_index());
  for (const segment& moved : ready.segments) queue_device_step(moved, way, on, device_);
  if (observer != nullptr) observer->leaving(lane, on);
}

bool pipeline::next_upload_block_is_free() {
  if (up_.cut_count() < up_.size()) return true;
  const std::size_t number = up_.cut_count() - up_.size();
  if (number >= count_.blocks_uploading) return false;
  const block& earlier = up_.at(number);
  return !earlier.holds_staging || earlier.ticket < count_.chunks_retired ||
         queues_.reached(earlier.copied);
}

bool pipeline::start_fill() {
  const bool slot_free = count_.chunks_opened - count_.chunks_retired < run_->laid.slots;
  if (!(up_.is_open() || (chunks_left_ && slot_free)) || !next_upload_block_is_free()) return false;
  if (!up_.is_open()) {
    const auto index = run_->claim_chunk();
    chunks_left_ = index && *index + 1 < run_->laid.chunks();
    if (!index) return true;
    const std::size_t ticket = count_.chunks_opened++;
    slot(ticket).assign(*run_, *index, ticket == 0);
    slot(ticket).list_uploads(up_.open(ticket));
  }
  block& next = up_.cut();
  for (const segment& moved : next.segments) {
    start_host_step(moved, direction::up, workers_, next.pending);
  }
  return true;
}

bool pipeline::start_upload() {
  if (count_.blocks_uploading == up_.cut_count()) return false;
  const block& filled = up_.at(count_.blocks_uploading);
  if (!filled.host_steps_ended()) return false;
  ++count_.blocks_uploading;

  if (filled.has_device_step) queue_device_steps(filled, direction::up);
  upload_queued_ = upload_queued_ || filled.has_device_step;
  if (filled.closes_chunk ? upload_queued_ && !one_queue_ : filled.holds_staging) {
    queues_.record(filled.copied, queue_for(direction::up));
  }
  if (!filled.closes_chunk) return true;

  if (upload_queued_ && !one_queue_) queues_.wait(queue::compute, filled.copied);
  upload_queued_ = false;
  chunk_slot& ready = slot(count_.chunks_launched++);
  ready.launch();
  if (!one_queue_) queues_.record(ready.computed(), queue::compute);
  return true;
}

bool pipeline::counts_are_back(const chunk_slot& launched) {
  if (!one_queue_) return queues_.reached(launched.computed());
  queues_.synchronize(queue::compute);
  return true;
}

bool pipeline::start_download() {
  if (down_.cut_count() - count_.blocks_retired == down_.size()) return false;
  if (!down_.is_open()) {
    const std::size_t ticket = count_.chunks_returning;
    if (ticket == count_.chunks_launched || (appends_ && !counts_are_back(slot(ticket))))
      return false;
    ++count_.chunks_returning;
    slot(ticket).list_downloads(down_.open(ticket));
  }
  block& next = down_.cut();
  const event computed = slot(next.ticket).computed();
  if (next.has_device_step) {
    if (!one_queue_) queues_.wait(queue::download, computed);
    const auto direct = [](const segment& moved) { return moved.staging == nullptr; };
    if (std::any_of(next.segments.begin(), next.segments.end(), direct)) run_->note_writing();
    queue_device_steps(next, direction::down);
  }
  if (one_queue_ && next.closes_chunk) {
    next.arrival.reset();
  } else if (next.has_device_step) {
    queues_.record(next.copied, queue_for(direction::down));
    next.arrival = next.copied;
  } else {
    next.arrival = computed;
  }
  return true;
}

bool pipeline::has_arrived(const block& sent) {
  if (sent.arrival) return queues_.reached(*sent.arrival);
  if (appends_ && !sent.has_device_step) return true;  // Waiting for the counts was enough.
  if (sent.has_device_step) {
    queues_.synchronize(queue::compute);
  } else {
    // The function may have launched on the default stream, which an event follows but a
    // synchronisation does not.
    queues_.record(sent.copied, queue::compute);
    queues_.await(sent.copied);
  }
  return true;
}

bool pipeline::start_drain() {
  if (count_.blocks_draining == down_.cut_count()) return false;
  block& sent = down_.at(count_.blocks_draining);
  if (!has_arrived(sent)) return false;
  ++count_.blocks_draining;
  for (const segment& moved : sent.segments) {
    run_->note_writing();
    start_host_step(moved, direction::down, workers_, sent.pending);
  }
  return true;
}

bool pipeline::retire_block() {
  if (count_.blocks_retired == count_.blocks_draining) return false;
  const block& drained = down_.at(count_.blocks_retired);
  if (!drained.host_steps_ended()) return false;
  ++count_.blocks_retired;
  if (drained.closes_chunk) slot(count_.chunks_retired++).retire();
  return true;
}

}  // namespace xferkit::detail
