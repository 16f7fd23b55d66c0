#include "transfer/queued_pipeline.hpp"

namespace xferkit::detail {
namespace {

std::uint32_t flag_value(std::size_t count) {
  return static_cast<std::uint32_t>(count);
}

}  // namespace

// Going up, the device's flag is 1 once the stream's earlier work has ended, and rises with each
// block that has left the host. Going down, it counts the blocks that have arrived.
void queued_pipeline::enqueue(host_steps& steps, std::byte* pinned, queue stream) {
  const transfer_shape& shape = steps.moved.shape();
  up_.reset(shape.up, pinned);
  down_.reset(shape.down, pinned);
  listed_.clear();
  if (steps.has_caller) {
    steps.flags->up.by_device = 1;
  } else if (shape.up.capacity != 0) {
    listed_.raise(steps.flags->up.by_device, 1);
  }
  shape.computes ? enqueue_run(steps, stream) : enqueue_copy(steps, stream);
}

// A copy stays on its stream, so it waits for no other call.
void queued_pipeline::enqueue_copy(host_steps& steps, queue stream) {
  steps.moved.open_part(0, up_.open(0));
  while (up_.is_open()) list_upload_block(steps, true, 0);
  steps.moved.list_downloads(0, down_.open(0));
  while (down_.is_open()) list_download_block(steps);
  if (has_host_steps_down(steps.moved.shape()) && !steps.has_caller)
    listed_.await(steps.flags->down.by_host, flag_value(down_.cut_count()));
  steps.complete();
  if (steps.has_caller) steps.advance_as_caller();  // The ring fills while the graph is made.
  listed_.add_as_one(stream);
}

void queued_pipeline::enqueue_run(host_steps& steps, queue stream) {
  transfer& moved = steps.moved;
  const transfer_shape& shape = moved.shape();
  while (returned_.size() < shape.slots) returned_.push_back(queues_.create_event(false));
  drained_.assign(shape.slots, 0);
  listed_.add_each(stream);
  order_.follow(queue::upload, stream);
  for (std::size_t ticket = 0; ticket < shape.parts; ++ticket) {
    const event returned = returned_[ticket % shape.slots];
    if (ticket >= shape.slots) queues_.wait(queue::upload, returned);
    moved.open_part(ticket, up_.open(ticket));
    std::size_t& drained = drained_[ticket % shape.slots];
    while (up_.is_open()) {
      list_upload_block(steps, ticket + 1 == shape.parts, drained);
      listed_.add_each(queue::upload);
    }
    order_.follow(queue::compute, queue::upload);
    moved.compute(ticket);
    order_.follow(queue::download, queue::compute);
    moved.note_writing();
    moved.list_downloads(ticket, down_.open(ticket));
    while (down_.is_open()) {
      list_download_block(steps);
      listed_.add_each(queue::download);
    }
    if (shape.reads_own_results && has_host_steps_down(shape)) drained = down_.cut_count();
    if (ticket + shape.slots < shape.parts) queues_.record(returned, queue::download);
  }
  order_.follow(stream, queue::download);
  if (has_host_steps_down(shape))
    listed_.await(steps.flags->down.by_host, flag_value(down_.cut_count()));
  listed_.add_each(stream);
  steps.complete();
}

void queued_pipeline::list_upload_block(host_steps& steps, bool is_last_part, std::size_t drained) {
  const bool gated = steps.moved.shape().up.capacity != 0;
  const std::size_t number = up_.cut_count();
  const block& next = up_.cut();
  if (gated) {
    steps.up.add(next.segments, flag_value(number < up_.size() ? 1 : number - up_.size() + 2),
                 flag_value(drained));
    listed_.await(steps.flags->up.by_host, flag_value(number + 1));
  }
  for (const segment& each : next.segments) list_device_step(each, direction::up, false, listed_);
  if (gated && !(is_last_part && next.closes_part))
    listed_.raise(steps.flags->up.by_device, flag_value(number + 2));
}

void queued_pipeline::list_download_block(host_steps& steps) {
  const bool gated = has_host_steps_down(steps.moved.shape());
  const std::size_t number = down_.cut_count();
  const block& next = down_.cut();
  if (gated && number >= down_.size())
    listed_.await(steps.flags->down.by_host, flag_value(number - down_.size() + 1));
  for (const segment& each : next.segments) list_device_step(each, direction::down, false, listed_);
  if (!gated) return;
  listed_.raise(steps.flags->down.by_device, flag_value(number + 1));
  steps.down.add(next.segments, flag_value(number + 1), 0,
                 next.closes_part ? std::optional(next.ticket) : std::nullopt);
}

}  // namespace xferkit::detail
