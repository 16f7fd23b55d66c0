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

/// Checks steps as CUDA would, and turns them into work for the scheduler.
class step_checker {
 public:
  explicit step_checker(host_memory& memory) : memory_(memory) {}

  std::vector<late_scheduler::work> listed;

  void operator()(const handshake& step) {
    if (step.raised != nullptr) {
      memory_.admit("set_flag");
      listed.push_back({[step] { *step.raised = step.raised_to; }});
    }
    if (step.awaited != nullptr) {
      memory_.admit("wait_for_flag");
      listed.push_back({nullptr, step.awaited, step.awaited_value});
    }
  }

  void operator()(const engine_copy& step) {
    memory_.admit("copy");
    const auto row_of = [](const engine_copy::side& side, std::size_t slice, std::size_t row) {
      return side.data + (slice * side.rows_a_slice + row) * side.pitch;
    };
    for (const engine_copy::side& side : {step.to, step.from}) {
      const std::byte* const end = row_of(side, step.slices - 1, step.rows - 1) + step.row_bytes;
      memory_.require_one_range(side.data, static_cast<std::size_t>(end - side.data));
    }
    listed.push_back({[=] {
      for (std::size_t slice = 0; slice < step.slices; ++slice) {
        for (std::size_t row = 0; row < step.rows; ++row)
          std::memcpy(row_of(step.to, slice, row), row_of(step.from, slice, row), step.row_bytes);
      }
    }});
  }

  void operator()(const migration& step) {
    memory_.admit("prefetch");
    memory_.require_migratable(step.data, step.bytes);
  }

  void operator()(const box_copies& step) {
    for (const box_copy& each : step.boxes) (*this)(each);
  }

  void operator()(const box_copy& step) {
    memory_.admit("copy");
    for (const box_position* side : {&step.to, &step.from})
      memory_.require_reachable(side->box.at(side->offset));
    listed.push_back({[step] {
      for (std::size_t done = 0, length = 0; done < step.bytes; done += length) {
        length = step.bytes - done;
        for (const box_position* side : {&step.to, &step.from}) {
          const std::size_t run = side->box.run;
          if (!side->box.axes.empty()) length = std::min(length, run - (side->offset + done) % run);
        }
        std::memcpy(step.to.box.at(step.to.offset + done),
                    step.from.box.at(step.from.offset + done), length);
      }
    }});
  }

  void operator()(const piece_copies& step) {
    memory_.admit("copy");
    if (step.table != nullptr)
      memory_.require_one_range(reinterpret_cast<std::byte*>(step.table),
                                step.pieces.size() * sizeof(piece_copy));
    for (const piece_copy& each : step.pieces) {
      memory_.require_reachable(each.to);
      memory_.require_reachable(each.from);
    }
    listed.push_back({[step] {
      for (const piece_copy& each : step.pieces) std::memcpy(each.to, each.from, each.bytes);
    }});
  }

  void operator()(const unpacking& step) {
    memory_.admit("unpack");
    memory_.require_one_range(step.to, step.count * tile_bytes);
    listed.push_back({[step] {
      for (std::size_t i = 0; i < step.count; ++i)
        unpack_on_host(step.to + i * tile_bytes, step.from + i * tile_bytes, step.tiles[i]);
    }});
  }

 private:
  host_memory& memory_;
};

}  // namespace

host_queues::host_queues(std::shared_ptr<host_memory> memory)
    : memory_(std::move(memory)), scheduler_(memory_->settings().seed) {}

void host_queues::add(queue on, const device_step& step) {
  step_checker checked(*memory_);
  std::visit(checked, step);
  scheduler_.add(on, std::move(checked.listed));
}

void host_queues::add_as_one(queue on, const device_steps& steps) {
  step_checker checked(*memory_);
  for (const device_step& each : steps) std::visit(checked, each);
  scheduler_.add(on, std::move(checked.listed));
}

void host_queues::fill(queue on, void* to, std::byte value, std::size_t bytes) {
  memory_->admit("fill");
  memory_->require_one_range(to, bytes);
  scheduler_.add(on, [=] { std::memset(to, static_cast<int>(value), bytes); });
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
