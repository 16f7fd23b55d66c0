#include "transfer/copier.hpp"

#include <driver_types.h>

#include <utility>

#include "memory/pinning.hpp"

namespace xferkit::detail {
namespace {

/// Whether the copy can still be made another way.
bool is_refusal(const error& failure) {
  return failure.code() == errc::out_of_memory ||
         failure.details().cuda_status == cudaErrorNotSupported;
}

}  // namespace

void copier::copy(void* to, const void* from, std::size_t bytes, queue stream, ordering order) {
  if (bytes == 0) return;
  if (order == ordering::like_memcpy && bytes < host_.least_shared_bytes) {
    order_.refuse_capture(stream);
    if (try_one_call(dense_copy(to, from, bytes), stream, order)) return;
  }
  copy_request request{{}, stream, order};
  request.legs.push_back(
      {locate_dense(to, bytes, device_.memory), locate_dense(from, bytes, device_.memory), bytes});
  copy(std::move(request));
}

void copier::copy_unordered(const located_view& to, const located_view& from, std::size_t offset,
                            std::size_t bytes) {
  if (bytes == 0 || (to.data.is_dense() && from.data.is_dense()))
    return copy_unordered(to.data.at(offset), from.data.at(offset), bytes);
  copy_request request{{}, queue::compute};
  add_legs(request.legs, to, from, device_.memory, offset, bytes);
  copy(std::move(request));
}

copy_outcome copier::copy(copy_request request) {
  if (request.legs.empty()) return {};
  order_.refuse_capture(request.stream);
  const auto moved = std::make_shared<copy_transfer>(std::move(request.legs), device_.description,
                                                     helpers_.size(), host_);
  if (request.order == ordering::queued) {
    if (auto queued = try_queueing(moved, request.stream)) return *std::move(queued);
  }

  copy_facts facts = moved->facts();
  facts.is_one_call = facts.is_one_call || request.by_driver != nullptr;
  facts.in_loop =
      helpers_.is_awake() || age_.seconds() - age_at_last_copy_ < host_.seconds_within_a_loop;
  const copy_outcome outcome = copy_blocking(request, *moved, facts);
  if (facts.bytes >= host_.least_shared_bytes) age_at_last_copy_ = age_.seconds();
  return outcome;
}

std::shared_ptr<copy_history> copier::history_of(const copy_facts& facts) {
  constexpr std::size_t as_good_as_dense = 4 * kib;
  unsigned circumstances = 0;
  for (const bool each : {facts.goes_down, facts.needs_ring, facts.is_one_call, facts.queued,
                          facts.in_loop, facts.has_many_legs})
    circumstances = 2 * circumstances + (each ? 1 : 0);
  const std::size_t piece = facts.piece_bytes < as_good_as_dense ? facts.piece_bytes : 0;
  const std::lock_guard lock(mutex_);
  auto& found = histories_[{floor_power_of_two(facts.bytes),
                            piece == 0 ? 0 : floor_power_of_two(piece), circumstances}];
  if (!found) found = std::make_shared<copy_history>(first_belief(facts, helpers_.size(), host_));
  return found;
}

copy_means copier::means_for(const copy_facts& facts, queue stream) {
  copy_means means{helpers_.size(), budget_.limit(memory_kind::pinned)};
  means.bytes_seen = bytes_seen_ += facts.bytes < host_.least_shared_bytes ? 0 : facts.bytes;
  if (mover_.has_pinned_memory()) means.bytes_seen = too_large;
  if (facts.queued) means.busy_streams = mover_.rings_held_beside(stream);
  return means;
}

std::optional<copy_outcome> copier::try_queueing(const std::shared_ptr<copy_transfer>& moved,
                                                 queue stream) try {
  copy_facts facts = moved->facts();
  facts.queued = facts.in_loop = true;
  moved->leave_unstaged();
  if (facts.bytes != 0) {
    auto history = history_of(facts);
    const copy_means means = means_for(facts, stream);
    const copy_decision decided = decide(facts, means, history->now(), host_);
    if (decided.way != copy_way::staged || !device_.description.capabilities.mapping)
      return std::nullopt;
    moved->stage(decided.staging);
    moved->pinned_need() = ring_size_class(moved->pinned_need(), means, host_);
    if (decided.is_timed) moved->learn_into(std::move(history));
  }
  const auto steps = mover_.enqueue(moved, mover_.prepare_queued(moved->shape(), stream), stream);
  copy_outcome outcome{copy_way::staged};
  if (!moved->is_all_staged_up()) return outcome;
  outcome.has_read_source = [steps] {
    const auto left = steps.lock();
    return !left || left->is_released();
  };
  return outcome;
} catch (const error& failure) {
  if (!is_refusal(failure)) throw;
  moved->learn_into(nullptr);
  return std::nullopt;
}

copy_outcome copier::copy_blocking(const copy_request& request, copy_transfer& moved,
                                   copy_facts facts) {
  const auto history = history_of(facts);
  const copy_means means = means_for(facts, request.stream);
  const copy_decision decided = decide(facts, means, history->now(), host_);
  const bool stages = decided.way == copy_way::staged && facts.bytes != 0;

  // The stream's work may be waiting for another copy. So this one waits before it takes a ring, or
  // hands pageable memory to the driver, which would hold others up meanwhile.
  copy_outcome outcome{decided.way};
  if (stages || (facts.bytes != 0 && !request.by_driver) || decided.is_timed || request.meanwhile) {
    const stopwatch waiting;
    const auto report = [&] { request.meanwhile(0); };
    order_.wait_for(request.stream, request.meanwhile ? std::function<void()>(report) : nullptr);
    outcome.waited_seconds = waiting.seconds();
  }

  const std::size_t allocations = mover_.allocations();
  const std::size_t interruptions = helpers_.interruptions();
  const stopwatch clock;
  if (!stages || !try_staging(request, moved, decided, means)) {
    if (stages) outcome.way = copy_way::no_memory;
    const engine_copy* const whole = moved.as_one_call();
    if (request.by_driver) {
      request.by_driver();
    } else if (whole == nullptr || !try_one_call(*whole, request.stream, request.order)) {
      if (std::exchange(facts.is_one_call, false) && !stages)
        return copy_blocking(request, moved, facts);
      moved.leave_unstaged();
      const std::size_t pieces = moved.pieces_for_kernels();
      if (pieces > device_.description.most_piece_copies)
        moved.pinned_need() = ring_size_class(pieces * sizeof(piece_copy), means, host_);
      mover_.move_as_one(moved, mover_.take_ring(moved.pinned_need()), request.stream, nullptr);
    }
  }
  if (!decided.is_timed || outcome.way != decided.way || mover_.allocations() != allocations)
    return outcome;
  double seconds = clock.seconds();
  if (!stages && (request.driver_returns_early ||
                  (!facts.goes_down && request.order == ordering::like_memcpy))) {
    const auto bytes = static_cast<double>(facts.bytes);
    const bool waits = history->unfinished_cost < 0 || decided.way == copy_way::compared;
    if (waits) {
      order_.wait_for(request.stream);
      history->unfinished_cost = (clock.seconds() - seconds) / bytes;
    }
    const double unfinished = history->unfinished_cost * bytes;
    outcome.unfinished_seconds = waits ? 0 : unfinished;
    seconds += unfinished;
  }
  // Unless one has lost its CPU, helpers cannot be slower than their caller alone.
  history->record(decided.is_helped, seconds, facts.bytes,
                  facts.is_one_call || helpers_.interruptions() != interruptions);
  return outcome;
}

bool copier::try_staging(const copy_request& request, copy_transfer& moved,
                         const copy_decision& decided, const copy_means& means) try {
  if (request.may_stage && !request.may_stage()) return false;
  moved.stage(decided.staging);
  if (!is_one_block(moved.shape())) {
    if (!device_.description.capabilities.mapping) return false;
    moved.pinned_need() += sizeof(transfer_flags);
  }
  moved.pinned_need() = ring_size_class(moved.pinned_need(), means, host_);
  const lease ring = mover_.take_ring(moved.pinned_need());
  if (ring.is_empty() && moved.pinned_need() != 0) return false;
  mover_.move_as_one(moved, ring, request.stream, request.meanwhile);
  return true;
} catch (const error& failure) {
  if (!is_refusal(failure)) throw;
  return false;
}

bool copier::try_one_call(const engine_copy& whole, queue stream, ordering order) try {
  auto steady = hold_pins_steady();
  if (order == ordering::like_memcpy && whole.rows == 1) {
    device_.link.copy_now(whole.to.data, whole.from.data, whole.row_bytes);
    return true;
  }
  device_.link.add(stream, whole);
  steady = {};
  wait_or_drain(device_.link, order_, stream);
  return true;
} catch (const error& failure) {
  if (failure.details().cuda_status != cudaErrorInvalidValue) throw;
  return false;
}

}  // namespace xferkit::detail
