#include <cstring>
#include <utility>

#include "device/backend.hpp"
#include "device/simulated/host_memory.hpp"
#include "device/simulated/late_scheduler.hpp"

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

class host_queues final : public device_queues {
 public:
  host_queues(std::shared_ptr<host_memory> memory, std::uint64_t seed)
      : memory_(std::move(memory)), scheduler_(seed) {}

  void copy(queue on, void* to, const void* from, std::size_t bytes) override {
    copy_rows(on, {to, bytes}, {const_cast<void*>(from), bytes}, bytes, 1);
  }

  void copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                 std::size_t rows) override {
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

  void fill(queue on, void* to, std::byte value, std::size_t bytes) override {
    memory_->admit("fill");
    memory_->require_one_range(to, bytes);
    scheduler_.add(on, [=] { std::memset(to, static_cast<int>(value), bytes); });
  }

  void prefetch(queue /*on*/, const void* data, std::size_t bytes, bool /*to_device*/) override {
    memory_->admit("prefetch");
    memory_->require_migratable(data, bytes);
  }

  void unpack(queue on, void* to, const void* from, const packed_tile* tiles,
              std::size_t count) override {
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
  void hold(queue /*on*/, double /*seconds*/) override {}

  void launch(kernel_call& call) override {
    memory_->admit("launch");
    scheduler_.add(queue::compute, [&call] { call.invoke(); });
  }

  event create_event(bool /*timed*/) override {
    memory_->admit("create_event");
    return scheduler_.create_event();
  }

  void record(event marker, queue on) override {
    memory_->admit("record");
    scheduler_.record(marker, on);
  }

  void wait(queue on, event marker) override {
    memory_->admit("wait");
    scheduler_.wait(on, marker);
  }

  bool reached(event marker) override {
    memory_->admit("query");
    return scheduler_.reached(marker);
  }

  void await(event marker) override {
    memory_->admit("synchronize");
    while (!scheduler_.reached(marker)) continue;
  }

  double seconds_between(event first, event second) override {
    return scheduler_.seconds_between(first, second);
  }

  void synchronize(queue on) override {
    scheduler_.synchronize(on);
    memory_->admit("synchronize");
  }

  void copy_now(void* to, const void* from, std::size_t bytes) override {
    memory_->admit("copy");
    memory_->require_one_range(to, bytes);
    memory_->require_one_range(from, bytes);
    std::memcpy(to, from, bytes);
  }

  // An application cannot queue work of its own on this device.
  void throw_pending_error() override {}
  void wait_for_default_streams() override {}
  void follow_default_streams() override {}
  std::function<void()> mark_earlier_work(stream_t /*other*/) override {
    return [] {};
  }
  [[nodiscard]] stream_t stream() const override { return nullptr; }

 private:
  std::shared_ptr<host_memory> memory_;
  late_scheduler scheduler_;
};

}  // namespace

backend open_host(const host_device& settings) {
  auto memory = std::make_shared<host_memory>(settings);
  backend opened;
  opened.description.name = "host device";
  opened.description.total_bytes = settings.capacity;
  opened.description.capabilities = settings.capabilities;
  opened.queues = std::make_unique<host_queues>(memory, settings.seed);
  opened.memory = std::move(memory);
  return opened;
}

}  // namespace xferkit::detail
