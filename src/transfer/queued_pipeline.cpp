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
  transfer& moved = *steps.moved;
  const transfer_shape& shape = moved.shape();
  while (returned_.size() < shape.slots) returned_.push_back(queues_.create_event(false));
  drained_.assign(shape.slots, 0);
  up_.reset(shape.up, pinned);
  down_.reset(shape.down, pinned);
  // A plain copy stays on its stream, so it waits for no other call.
  const queue upload = shape.computes ? queue::upload : stream;
  const queue download = shape.computes ? queue::download : stream;
  const bool gated_up = shape.up.capacity != 0;
  const bool gated_down = has_host_steps_down(shape);

  if (gated_up) queues_.set_flag(stream, steps.flags->up.by_device, 1);
  order_.follow(upload, stream);
  for (std::size_t ticket = 0; ticket < shape.parts; ++ticket) {
    const event returned = returned_[ticket % shape.slots];
    if (ticket >= shape.slots) queues_.wait(upload, returned);
    moved.open_part(ticket, up_.open(ticket));
    std::size_t& drained = drained_[ticket % shape.slots];
    while (up_.is_open()) queue_upload_block(steps, upload, gated_up, drained);
    if (shape.computes) {
      order_.follow(queue::compute, upload);
      moved.compute(ticket);
      order_.follow(download, queue::compute);
    }
    moved.note_writing();
    moved.list_downloads(ticket, down_.open(ticket));
    while (down_.is_open()) queue_download_block(steps, download, gated_down);
    if (shape.reads_own_results && gated_down) drained = down_.cut_count();
    if (ticket + shape.slots < shape.parts) queues_.record(returned, download);
  }
  order_.follow(stream, download);
  if (gated_down) {
    queues_.wait_for_flag(stream, steps.flags->down.by_host, flag_value(down_.cut_count()));
  }
}

void queued_pipeline::queue_upload_block(host_steps& steps, queue on, bool gated,
                                         std::size_t drained) {
  const std::size_t number = up_.cut_count();
  const block& next = up_.cut();
  if (gated) {
    steps.up.add(next.segments, flag_value(number < up_.size() ? 1 : number - up_.size() + 2),
                 flag_value(drained));
    queues_.wait_for_flag(on, steps.flags->up.by_host, flag_value(number + 1));
  }
  for (const segment& each : next.segments)
    queue_device_step(each, direction::up, on, device_, false);
  if (gated) queues_.set_flag(on, steps.flags->up.by_device, flag_value(number + 2));
}

void queued_pipeline::queue_download_block(host_steps& steps, queue on, bool gated) {
  const std::size_t number = down_.cut_count();
  const block& next = down_.cut();
  if (gated && number >= down_.size()) {
    queues_.wait_for_flag(on, steps.flags->down.by_host, flag_value(number - down_.size() + 1));
  }
  for (const segment& each : next.segments)
    queue_device_step(each, direction::down, on, device_, false);
  if (!gated) return;
  queues_.set_flag(on, steps.flags->down.by_device, flag_value(number + 1));
  steps.down.add(next.segments, flag_value(number + 1), 0,
                 next.closes_part ? std::optional(next.ticket) : std::nullopt);
}

}  // namespace xferkit::detail
