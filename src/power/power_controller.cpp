#include <xferkit/error.hpp>
#include <xferkit/power.hpp>

#include <mutex>
#include <optional>
#include <utility>

#include "power/governor.hpp"
#include "power/gpu_choice.hpp"
#include "power/gpu_claim.hpp"
#include "util/text.hpp"

namespace xferkit {

struct power_controller::state {
  detail::process_mark process;
  std::string obstacle;  ///< Why there is no governor.
  std::mutex claim_mutex;
  std::optional<detail::gpu_claim> claim;
  std::optional<detail::governor> governor;
};

power_controller::power_controller(std::function<double()> progress, const power_options& options)
    : state_(std::make_unique<state>()) {
  if (!progress) throw error(errc::invalid_argument, "the progress callback is empty");
  detail::validate(options);
  const detail::gpu_address address = detail::resolve_gpu(options.device);

  const detail::nvml library;
  if (!library.available()) {
    state_->obstacle = "NVML is unavailable: " + library.problem();
    return;
  }
  const std::optional<detail::nvml_gpu> gpu = library.find(address.uuid, address.pci_id);
  if (!gpu) throw error(errc::no_device, "NVML knows no GPU " + detail::quote(address.uuid));
  if (!state_->claim.emplace().take(gpu->uuid().value_or(address.uuid))) {
    state_->obstacle = "another xferkit controls this GPU's power limit";
    return;
  }
  state_->governor.emplace(*gpu, options, std::move(progress)).start();
  if (!status().active) stop();
}

power_controller::~power_controller() {
  // A forked child has no governor thread to join, and the limit is its parent's to restore.
  if (state_->process.forked()) {
    [[maybe_unused]] const state* abandoned = state_.release();
  }
}

power_status power_controller::status() const {
  return state_->governor ? state_->governor->status() : power_status{false, state_->obstacle};
}

void power_controller::stop() {
  if (state_->process.forked()) return;
  if (state_->governor) state_->governor->stop("it was stopped");
  const std::lock_guard lock(state_->claim_mutex);
  state_->claim.reset();
}

}  // namespace xferkit
