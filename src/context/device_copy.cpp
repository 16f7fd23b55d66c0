#include <xferkit/kept.hpp>

#include <utility>

#include "context/context_state.hpp"
#include "job/kept_stripes.hpp"
#include "memory/pinning.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

allocation take_device_memory(engine& machine, std::size_t bytes) {
  // What is kept comes before what the pool holds for later.
  if (bytes > machine.memory.room(memory_kind::device)) machine.release_memory(memory_kind::device);
  return machine.memory.take(memory_kind::device, bytes);
}

void copy_stripes(engine& machine, const kept_stripes& kept, std::byte* host, std::size_t bytes,
                  bool to_device) {
  kept.for_each(0, bytes, [&](std::byte* there, std::size_t offset, std::size_t length) {
    machine.copier.copy(to_device ? there : host + offset, to_device ? host + offset : there,
                        length, queue::legacy, ordering::blocking);
  });
}

}  // namespace

device_copy::device_copy(std::shared_ptr<context_state> owner, const void* host, std::size_t count,
                         std::size_t element_size, std::size_t most_bytes)
    : owner_(std::move(owner)),
      host_(const_cast<void*>(host)),
      count_(count),
      element_size_(element_size) {
  if (host == nullptr && count != 0)
    throw error(errc::invalid_argument, "keep: the pointer is null");
  const context_lock mine(owner_.get());
  engine& machine = mine->machine;
  machine.device.queues->throw_pending_error();
  const std::size_t all = saturating_multiply(count, element_size);
  if (most_bytes != everything && all != 0) {
    if (all > too_large / 2)
      throw error(errc::invalid_argument, "keep_part: the byte count overflows");
    if (!is_on_host(
            locate_bytes(*machine.device.memory, static_cast<const std::byte*>(host), all).kind))
      throw error(errc::invalid_argument, "keep_part: the array must be pageable or pinned memory");
  }
  if (most_bytes == what_fits) most_bytes = machine.room_to_keep();
  bytes_ = most_bytes >= all ? all : round_down(most_bytes, element_size);
  allocation memory = take_device_memory(machine, bytes_);
  copy_stripes(machine, {memory.get(), bytes_ / element_size, count, element_size},
               static_cast<std::byte*>(host_), all, true);
  device_ = memory.release();
}

device_copy::~device_copy() {
  if (device_ == nullptr || owner_->process.forked()) return;
  const uncancellable whole;
  owner_->wait_if_possible();
  return_to_budget{&owner_->machine.memory, memory_kind::device,
                   bytes_}(static_cast<std::byte*>(device_));
}

void device_copy::copy(bool to_device) {
  const context_use mine(owner_.get());
  mine->machine.device.queues->throw_pending_error();
  copy_stripes(mine->machine, {device_, bytes_ / element_size_, count_, element_size_},
               static_cast<std::byte*>(host_), count_ * element_size_, to_device);
}

void device_copy::update() {
  copy(true);
}

void device_copy::fetch() {
  copy(false);
}

std::size_t device_copy::kept_bytes() const noexcept {
  return kept_stripes(device_, bytes_ / element_size_, count_, element_size_)
      .kept_before(count_ * element_size_);
}

void device_copy::stand_for_host(declaration& declared) const noexcept {
  if (kept_bytes() == 0) return;
  if (bytes_ == count_ * element_size_) {
    declared.data = device_;
  } else {
    declared.kept = device_;
    declared.kept_count = bytes_ / element_size_;
  }
}

}  // namespace xferkit::detail
