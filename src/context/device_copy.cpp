#include <xferkit/kept.hpp>

#include <utility>

#include "context/context_state.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

allocation take_device_memory(engine& machine, std::size_t bytes) {
  // What is kept comes before what the pool holds for later.
  if (bytes > machine.memory.room(memory_kind::device)) machine.release_memory(memory_kind::device);
  return machine.memory.take(memory_kind::device, bytes);
}

}  // namespace

device_copy::device_copy(std::shared_ptr<context_state> owner, const void* host, std::size_t count,
                         std::size_t element_size)
    : owner_(std::move(owner)),
      host_(const_cast<void*>(host)),
      bytes_(saturating_multiply(count, element_size)) {
  if (host == nullptr && count != 0)
    throw error(errc::invalid_argument, "keep: the pointer is null");
  const context_lock mine(owner_.get());
  mine->machine.device.queues->throw_pending_error();
  allocation memory = take_device_memory(mine->machine, bytes_);
  mine->machine.copier.copy(memory.get(), host_, bytes_);
  mine->machine.order.wait_for_blocking_streams();
  device_ = memory.release();
}

device_copy::~device_copy() {
  if (device_ == nullptr || owner_->process.forked()) return;
  owner_->wait_if_possible();
  return_to_budget{&owner_->machine.memory, memory_kind::device,
                   bytes_}(static_cast<std::byte*>(device_));
}

// A small `cudaMemcpy` may return before its bytes have arrived, which other streams would notice.
void device_copy::update() {
  const context_lock mine(owner_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(device_, host_, bytes_);
  mine->machine.order.wait_for_blocking_streams();
}

void device_copy::fetch() {
  const context_lock mine(owner_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(host_, device_, bytes_);
}

}  // namespace xferkit::detail
