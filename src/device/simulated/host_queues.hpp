#pragma once

#include <memory>

#include "device/backend.hpp"
#include "device/simulated/host_memory.hpp"
#include "device/simulated/late_scheduler.hpp"

namespace xferkit::detail {

/// The host device's streams. Any handle names a stream of the application's.
class host_queues : public device_queues {
 public:
  explicit host_queues(std::shared_ptr<host_memory> memory);

  /// For playing the application: its work, and its waits.
  [[nodiscard]] late_scheduler& scheduler() { return scheduler_; }

  void add(queue on, const device_step& step) override;
  void add_as_one(queue on, const device_steps& steps) override;
  void fill(queue on, void* to, std::byte value, std::size_t bytes) override;
  void copy_after(queue on, double seconds, const piece_copy* copies, std::size_t count) override;
  void launch(kernel_call& call) override;
  event create_event(bool timed) override;
  void record(event marker, queue on) override;
  void wait(queue on, event marker) override;
  bool reached(event marker) override;
  void await(event marker) override;
  double seconds_between(event first, event second) override;
  void synchronize(queue on) override;
  void wait_for_all_streams() override { scheduler_.synchronize_all(); }
  bool is_capturing(queue /*on*/) override { return false; }
  void copy_now(void* to, const void* from, std::size_t bytes) override;
  void throw_pending_error() override {}
  [[nodiscard]] stream_t stream() const override { return nullptr; }

 private:
  std::shared_ptr<host_memory> memory_;
  late_scheduler scheduler_;
};

/// A backend on a host device that others may use too, as contexts share a GPU.
[[nodiscard]] backend open_host_on(const std::shared_ptr<host_memory>& memory);

}  // namespace xferkit::detail
