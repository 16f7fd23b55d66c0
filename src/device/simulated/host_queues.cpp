#include "device/simulated/host_queues.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace xferkit::detail {
namespace {

void unpack_on_host(std::byte* to, const std::byte* from, const packed_tile& tile) {
  for (std::size_t i = 0; i < tile_bytes / tile.word_bytes; ++i) {
    std::uint64_t word = 0;  // CUDA's hosts are all little-endian.
    std::memcpy(&word, from + i * tile.packed_bytes, tile.packed_bytes);
    word += tile.base;
    std::memcpy(to + i * tile.word_bytes, &word, tile.word_bytes);
  }
}

}  // namespace

host_queues::host_queues(std::shared_ptr<host_memory> memory)
    : memory_(std::move(memory)), scheduler_(memory_->settings().seed) {}

void host_queues::copy(queue on, void* to, const void* from, std::size_t bytes) {
  copy_rows(on, {to, bytes}, {const_cast<void*>(from), bytes}, bytes, 1);
}

void host_queues::copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                            std::size_t rows) {
  memory_->admit("copy");
  for (const strided& side : {to, from}) {
    memory_->require_one_range(side.data, (rows - 1) * side.pitch + row_bytes);
  }
  scheduler_.add(on, [=] {
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(static_cast<std::byte*>(to.data) + row * to.pitch,
                  static_cast<const std::byte*>(from.data) + row * from.pitch, row_bytes);
    }
  });
}

void host_queues::copy_box(queue on, const box_position& to, const box_position& from,
                           std::size_t bytes) {
  memory_->admit("copy");
  for (const box_position& side : {to, from}) memory_->require_reachable(side.box.base);
  scheduler_.add(on, [=] {
    for (std::size_t done = 0, length = 0; done < bytes; done += length) {
      length = bytes - done;
      for (const box_position* side : {&to, &from}) {
        const std::size_t run = side->box.run;
        if (side->box.rank != 0) length = std::min(length, run - (side->offset + done) % run);
      }
      std::memcpy(to.box.at(to.offset + done), from.box.at(from.offset + done), length);
    }
  });
}

void host_queues::copy_pieces(queue on, const piece_copy* copies, std::size_t count) {
  memory_->admit("copy");
  std::vector<piece_copy> listed(copies, copies + count);
  for (const piece_copy& each : listed) {
    memory_->require_reachable(each.to);
    memory_->require_reachable(each.from);
  }
  scheduler_.add(on, [listed = std::move(listed)] {
    for (const piece_copy& each : listed) std::memcpy(each.to, each.from, each.bytes);
  });
}

void host_queues::fill(queue on, void* to, std::byte value, std::size_t bytes) {
  memory_->admit("fill");
  memory_->require_one_range(to, bytes);
  scheduler_.add(on, [=] { std::memset(to, static_cast<int>(value), bytes); });
}

void host_queues::prefetch(queue /*on*/, const void* data, std::size_t bytes, bool /*to_device*/) {
  memory_->admit("prefetch");
  memory_->require_migratable(data, bytes);
}

void host_queues::unpack(queue on, void* to, const void* from, const packed_tile* tiles,
                         std::size_t count) {
  memory_->admit("unpack");
  memory_->require_one_range(to, count * tile_bytes);
  scheduler_.add(on, [=] {
    for (std::size_t i = 0; i < count; ++i) {
      unpack_on_host(static_cast<std::byte*>(to) + i * tile_bytes,
                     static_cast<const std::byte*>(from) + i * tile_bytes, tiles[i]);
    }
  });
}

// Everything here is late already.
void host_queues::copy_after(queue on, double /*seconds*/, const piece_copy* copies,
                             std::size_t count) {
  memory_->admit("copy");
  scheduler_.add(on, [=] {
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(copies[i].to, copies[i].from, copies[i].bytes);
  });
}

void host_queues::launch(kernel_call& call) {
  memory_->admit("launch");
  scheduler_.add(queue::compute, call.detached());
}

void host_queues::set_flag(queue on, flag& counter, std::uint32_t value) {
  memory_->admit("set_flag");
  scheduler_.add(on, [&counter, value] { counter = value; });
}

void host_queues::wait_for_flag(queue on, const flag& counter, std::uint32_t value) {
  memory_->admit("wait_for_flag");
  scheduler_.wait_for_flag(on, counter, value);
}

event host_queues::create_event(bool /*timed*/) {
  memory_->admit("create_event");
  return scheduler_.create_event();
}

void host_queues::record(event marker, queue on) {
  memory_->admit("record");
  scheduler_.record(marker, on);
}

void host_queues::wait(queue on, event marker) {
  memory_->admit("wait");
  scheduler_.wait(on, marker);
}

bool host_queues::reached(event marker) {
  memory_->admit("query");
  return scheduler_.reached(marker);
}

void host_queues::await(event marker) {
  scheduler_.await(marker);
  memory_->admit("synchronize");
}

double host_queues::seconds_between(event first, event second) {
  return scheduler_.seconds_between(first, second);
}

void host_queues::synchronize(queue on) {
  scheduler_.synchronize(on);
  memory_->admit("synchronize");
}

void host_queues::copy_now(void* to, const void* from, std::size_t bytes) {
  copy(queue::legacy, to, from, bytes);
  scheduler_.synchronize(queue::legacy);
}

backend open_host_on(const std::shared_ptr<host_memory>& memory) {
  backend opened;
  opened.description.name = "host device";
  opened.description.total_bytes = memory->settings().capacity;
  opened.description.capabilities = memory->settings().capabilities;
  opened.queues = std::make_unique<host_queues>(memory);
  opened.memory = memory;
  return opened;
}

backend open_host(const host_device& settings, const device_allocator& allocator) {
  return open_host_on(std::make_shared<host_memory>(settings, allocator));
}

}  // namespace xferkit::detail
