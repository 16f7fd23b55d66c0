#include "transfer/pipeline.hpp"

#include <algorithm>

#include "memory/pinning.hpp"

namespace xferkit::detail {

void pipeline::prepare(const transfer_shape& shape, std::byte* pinned) {
  while (computed_.size() < shape.slots) computed_.push_back(queues_.create_event(false));
  up_.reset(shape.up, pinned);
  down_.reset(shape.down, pinned);
  up_.create_events(queues_);
  down_.create_events(queues_);
  shape_ = shape;
  one_queue_ = shape.parts == 1;
  parts_left_ = shape.parts != 0;
  upload_queued_ = false;
  count_ = {};
  steps_.clear();
}

void pipeline::run(transfer& moved) try {
  moved_ = &moved;
  driver_backoff pace(helpers_, device_.description.waiting());
  while (parts_left_ || count_.parts_retired < count_.parts_opened) {
    bool advanced = start_fill();
    advanced = start_upload() || advanced;
    advanced = start_download() || advanced;
    advanced = start_drain() || advanced;
    advanced = retire_block() || advanced;
    pace.end_round(advanced);
  }
} catch (...) {
  up_.finish_host_steps(helpers_);
  down_.finish_host_steps(helpers_);
  drain_quietly(queues_);
  throw;
}

queue pipeline::queue_for(direction way) const {
  if (one_queue_) return queue::compute;
  return way == direction::up ? queue::upload : queue::download;
}

void pipeline::queue_device_steps(const block& ready, direction way) {
  const queue on = queue_for(way);
  moved_->entering(way, on, ready.ticket);
  {
    const auto steady =
        ready.hands_over_pageable ? hold_pins_steady() : std::shared_lock<std::shared_mutex>();
    steps_.overflow_into(on);
    for (const segment& each : ready.segments) list_device_step(each, way, true, steps_);
    steps_.add_each(on);
  }
  moved_->leaving(way, on);
}

bool pipeline::next_upload_block_is_free() {
  if (up_.cut_count() < up_.size()) return true;
  const std::size_t number = up_.cut_count() - up_.size();
  if (number >= count_.blocks_uploading) return false;
  const block& earlier = up_.at(number);
  return !earlier.holds_staging || earlier.ticket < count_.parts_retired ||
         queues_.reached(*earlier.copied);
}

bool pipeline::start_fill() {
  const bool slot_free = count_.parts_opened - count_.parts_retired < shape_.slots;
  if (!(up_.is_open() || (parts_left_ && slot_free)) || !next_upload_block_is_free()) return false;
  if (!up_.is_open()) {
    parts_left_ = moved_->open_part(count_.parts_opened, up_.open(count_.parts_opened));
    if (!parts_left_) {
      up_.close();
      return true;
    }
    parts_left_ = ++count_.parts_opened < shape_.parts;
  }
  block& next = up_.cut();
  helpers_.employ(shape_.threads);  // Another thread's copy may have wanted fewer.
  for (const segment& moved : next.segments) {
    start_host_step(moved, direction::up, &helpers_, next.pending);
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
  if (filled.closes_part ? upload_queued_ && !one_queue_ : filled.holds_staging) {
    queues_.record(*filled.copied, queue_for(direction::up));
  }
  if (!filled.closes_part) return true;

  if (upload_queued_ && !one_queue_) queues_.wait(queue::compute, *filled.copied);
  upload_queued_ = false;
  const std::size_t ticket = count_.parts_launched++;
  moved_->compute(ticket);
  if (!one_queue_) queues_.record(computed(ticket), queue::compute);
  return true;
}

bool pipeline::counts_are_back(std::size_t ticket) {
  if (!one_queue_) return queues_.reached(computed(ticket));
  queues_.synchronize(queue::compute);
  return true;
}

bool pipeline::start_download() {
  if (down_.cut_count() - count_.blocks_retired == down_.size()) return false;
  if (!down_.is_open()) {
    const std::size_t ticket = count_.parts_returning;
    if (ticket == count_.parts_launched || (shape_.counts_results && !counts_are_back(ticket)))
      return false;
    ++count_.parts_returning;
    moved_->list_downloads(ticket, down_.open(ticket));
  }
  block& next = down_.cut();
  if (next.has_device_step) {
    if (!one_queue_) queues_.wait(queue::download, computed(next.ticket));
    const auto direct = [](const segment& moved) { return moved.staging == nullptr; };
    if (std::any_of(next.segments.begin(), next.segments.end(), direct)) moved_->note_writing();
    queue_device_steps(next, direction::down);
  }
  if (one_queue_ && next.closes_part) {
    next.arrival.reset();
  } else if (next.has_device_step) {
    queues_.record(*next.copied, queue_for(direction::down));
    next.arrival = next.copied;
  } else {
    next.arrival = computed(next.ticket);
  }
  return true;
}

bool pipeline::has_arrived(const block& sent) {
  if (sent.arrival) return queues_.reached(*sent.arrival);
  if (shape_.counts_results && !sent.has_device_step)
    return true;  // Waiting for the counts was enough.
  if (sent.has_device_step) {
    queues_.synchronize(queue::compute);
  } else {
    // The function may have launched on the default stream, which an event follows but a
    // synchronisation does not.
    queues_.record(*sent.copied, queue::compute);
    queues_.await(*sent.copied);
  }
  return true;
}

bool pipeline::start_drain() {
  if (count_.blocks_draining == down_.cut_count()) return false;
  block& sent = down_.at(count_.blocks_draining);
  if (!has_arrived(sent)) return false;
  ++count_.blocks_draining;
  for (const segment& moved : sent.segments) {
    moved_->note_writing();
    start_host_step(moved, direction::down, &helpers_, sent.pending);
  }
  return true;
}

bool pipeline::retire_block() {
  if (count_.blocks_retired == count_.blocks_draining) return false;
  const block& drained = down_.at(count_.blocks_retired);
  if (!drained.host_steps_ended()) return false;
  ++count_.blocks_retired;
  if (drained.closes_part) moved_->finish_part(count_.parts_retired++);
  return true;
}

}  // namespace xferkit::detail
