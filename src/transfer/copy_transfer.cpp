#include "transfer/copy_transfer.hpp"

#include <utility>

#include "transfer/device_step.hpp"
#include "transfer/staging.hpp"

namespace xferkit::detail {
namespace {

bool stays_on_host(const copy_leg& leg) {
  return is_on_host(leg.far().memory);
}

/// Whether a copy engine takes any range of the view in a few calls, and at full speed.
bool suits_engines(const view& data, const profile& host) {
  if (const piece_table* pieces = data.pieces()) return pieces->count() <= host.most_engine_pieces;
  const strided_box& box = data.box();
  if (box.axes.empty()) return true;
  const axis& rows = box.axes[0];
  return box.run >= host.shortest_engine_row && is_engine_pitch(rows.stride, box.run) &&
         (box.axes.size() == 1 ||
          (box.axes.size() == 2 &&
           rows_between_slices(box.axes[1].stride, rows.stride, rows.extent) != 0));
}

}  // namespace

chooser copy_history::now() {
  const std::lock_guard lock(mutex);
  return learned;
}

void copy_history::record(bool helped, double seconds, std::size_t bytes, bool suspect) {
  const std::lock_guard lock(mutex);
  helped ? learned.record_helped(seconds, bytes, suspect) : learned.record_alone(seconds, bytes);
}

copy_transfer::copy_transfer(std::vector<copy_leg> legs, const device_description& device,
                             std::size_t threads, const profile& host)
    : legs_(std::move(legs)), host_(host), has_kernels_(can_gather(device)) {
  std::size_t stretches = 0;
  facts_.needs_ring = false;
  facts_.goes_down = legs_.front().goes_down();
  facts_.has_many_legs = legs_.size() > host.most_engine_pieces;
  for (copy_leg& leg : legs_) {
    put_in_memory_order(leg, has_kernels_ && leg.far().reachable);
    widen_if_it_pays(leg, threads);
    if (!wants_threads(leg)) continue;
    const std::size_t stretch = (leg.widened ? leg.widened->wide : leg.near().data).stretch_bytes();
    stretches += stretch == 0 ? 1 : divide_up(leg.staged_bytes(), stretch);
    facts_.bytes += stays_on_host(leg) ? leg.bytes : round_up(leg.staged_bytes(), 256);
    facts_.needs_ring = facts_.needs_ring || !stays_on_host(leg);
  }
  facts_.piece_bytes = stretches > 1 ? facts_.bytes / stretches : 0;
  facts_.is_one_call = as_one_call() != nullptr && facts_.needs_ring;
}

void copy_transfer::widen_if_it_pays(copy_leg& leg, std::size_t threads) const {
  const view& from = leg.from.data;
  if (!has_kernels_ || leg.goes_down() || !leg.to.reachable || leg.to.data.pieces() != nullptr ||
      !is_on_host(leg.from.memory) || from.box().axes.empty() || leg.bytes != from.box().bytes()) {
    return;
  }
  const std::size_t run = from.box().run;
  const bool is_large = leg.bytes * legs_.size() >= host_.least_shared_bytes;
  // What a thread could copy, and the link move, while that thread gathers one stretch.
  const std::size_t by_core = std::max(
      host_.core_bytes_a_stretch, is_large && run < host_.shortest_engine_row ? run + run / 2 : 0);
  std::size_t most = by_core * host_.cores_for_the_link / (is_large ? threads : 1);
  if (!leg.from.reachable) most = std::min(most, by_core);
  if (auto widened = widen(from.box(), most))
    leg.widened = std::make_shared<const widened_box>(std::move(*widened));
}

bool copy_transfer::is_all_staged_up() const {
  return is_staged_ && std::all_of(legs_.begin(), legs_.end(), [this](const copy_leg& leg) {
           return !leg.goes_down() && wants_threads(leg);
         });
}

const engine_copy* copy_transfer::as_one_call() const {
  const copy_leg& leg = legs_.front();
  if (legs_.size() != 1 || !leg.as_one_call || stays_on_host(leg)) return nullptr;
  const bool is_fast = wants_threads(leg) ? leg.as_one_call->row_bytes >= shortest_mapped_stretch
                                          : !wants_kernel(leg, false);
  return is_fast || leg.as_one_call->rows == 1 ? &*leg.as_one_call : nullptr;
}

std::size_t copy_transfer::pieces_for_kernels() const {
  std::size_t count = 0;
  for (const copy_leg& leg : legs_) {
    for (const view* side : {&leg.to.data, &leg.from.data})
      count += side->pieces() != nullptr && wants_kernel(leg, false) ? side->pieces()->count() : 0;
  }
  return count;
}

bool copy_transfer::wants_threads(const copy_leg& leg) const {
  const located_view& near = leg.near();
  if (!is_on_host(near.memory)) return false;
  if (stays_on_host(leg) || near.memory == memory_kind::pageable) return true;
  if (near.pieces && !near.pieces->boxes.empty()) return true;
  if (!has_kernels_ || !near.reachable) return !suits_engines(near.data, host_);
  return !leg.widened && !near.data.is_dense() &&
         near.data.stretch_bytes() < shortest_mapped_stretch &&
         leg.bytes >= host_.least_shared_bytes;
}

bool copy_transfer::wants_kernel(const copy_leg& leg, bool staged) const {
  if (!has_kernels_ || !leg.far().reachable || !(staged || leg.near().reachable)) return false;
  if (legs_.size() > host_.most_engine_pieces && leg.bytes < host_.bytes_worth_an_engine)
    return true;
  if (staged) return !suits_engines(leg.far().data, host_);
  if (leg.to.data.is_dense() && leg.from.data.is_dense()) return false;
  const bool are_boxes = leg.to.data.pieces() == nullptr && leg.from.data.pieces() == nullptr;
  return !is_on_host(leg.near().memory) || (are_boxes && !leg.as_one_call) ||
         !suits_engines(leg.to.data, host_) || !suits_engines(leg.from.data, host_);
}

void copy_transfer::stage(const schedule& staging) {
  leave_unstaged();
  is_staged_ = true;
  cache_ = staging.cache;
  shape_.threads = staging.threads;
  std::size_t up = 0;
  std::size_t down = 0;
  for (const copy_leg& leg : legs_) {
    if (wants_threads(leg) && !stays_on_host(leg))
      (leg.goes_down() ? down : up) += round_up(leg.staged_bytes(), 256);
  }
  shape_.up = lay_ring(up, 1, staging, staging.ramp, pinned_need());
  shape_.down = lay_ring(down, 1, staging, staging.ramp, pinned_need());
}

void copy_transfer::leave_unstaged() {
  is_staged_ = false;
  shape_ = {};
  shape_.finishes_on_host = std::any_of(legs_.begin(), legs_.end(), stays_on_host);
}

bool copy_transfer::open_part(std::size_t /*ticket*/, std::vector<segment>& uploads) {
  list(false, uploads);
  return true;
}

void copy_transfer::list_downloads(std::size_t /*ticket*/, std::vector<segment>& downloads) {
  list(true, downloads);
}

void copy_transfer::list(bool down, std::vector<segment>& segments) const {
  for (const copy_leg& leg : legs_) {
    if (leg.goes_down() != down) continue;
    segment& moved = segments.emplace_back();
    moved.host = leg.near().data;
    moved.offset = down ? leg.to_offset : leg.from_offset;
    moved.bytes = leg.bytes;
    moved.partner = &leg.far().data;
    moved.partner_lead = (down ? leg.from_offset : leg.to_offset) - moved.offset;
    moved.streaming = is_worth_streaming(facts_.bytes);
    if (stays_on_host(leg)) continue;
    moved.step = segment::device_step::copy;
    moved.through_ring = is_staged_ && wants_threads(leg);
    moved.pageable = leg.near().memory == memory_kind::pageable;
    moved.by_kernel = wants_kernel(leg, moved.through_ring);
    moved.cache = cache_;
    if (!moved.through_ring || !leg.widened) continue;
    moved.widened = leg.widened.get();
    moved.host = leg.widened->wide;
    moved.bytes = leg.widened->bytes;
  }
}

std::size_t copy_transfer::begin_host_steps() {
  is_helped_ = !history_ || history_->now().wants_helpers();
  return is_helped_ ? shape_.threads : 1;
}

void copy_transfer::end_host_steps(double seconds) {
  if (history_) history_->record(is_helped_, seconds, facts_.bytes);
}

}  // namespace xferkit::detail
