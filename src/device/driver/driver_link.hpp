#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/driver/driver_context.hpp"
#include "device/driver/step_sinks.hpp"

namespace xferkit::detail {

/// Turns the steps that are kernels into launches.
class step_kernels {
 public:
  virtual ~step_kernels() = default;
  virtual void launch(const device_step& step, step_sink& sink) const = 0;
};

/// The link of a CUDA context.
class driver_link : public virtual device_link {
 public:
  /// `own_streams` stand for `queue::upload` and those after it. Copies need neither them nor
  /// `kernels`.
  driver_link(std::shared_ptr<const driver_context> context, bool blocking_sync,
              std::vector<CUstream> own_streams = {},
              std::unique_ptr<const step_kernels> kernels = nullptr);
  driver_link(const driver_link&) = delete;
  driver_link& operator=(const driver_link&) = delete;
  ~driver_link() override;

  void add(queue on, const device_step& step) final;
  void add_as_one(queue on, const device_steps& steps) final;
  void copy_now(void* to, const void* from, std::size_t bytes) final;
  event create_event(bool timed) final;
  void record(event marker, queue on) final;
  void wait(queue on, event marker) final;
  bool reached(event marker) final;
  void await(event marker) final;
  void synchronize(queue on) final;
  bool is_capturing(queue on) final;

 protected:
  [[nodiscard]] const driver_context& context() const { return *context_; }
  [[nodiscard]] const std::vector<CUstream>& own_streams() const { return own_streams_; }
  [[nodiscard]] CUstream handle_of(queue on) const;
  [[nodiscard]] static CUevent handle_of(event marker) {
    return reinterpret_cast<CUevent>(static_cast<std::uintptr_t>(marker));
  }

 private:
  void pass(const device_step& step, step_sink& sink) const;

  std::shared_ptr<const driver_context> context_;
  bool blocking_sync_;
  std::vector<CUstream> own_streams_;
  std::unique_ptr<const step_kernels> kernels_;
  std::mutex mutex_;
  std::vector<CUevent> events_;
};

}  // namespace xferkit::detail
