#include "run/engine.hpp"

#include <algorithm>
#include <utility>

#include "platform/host_limits.hpp"
#include "util/process.hpp"

namespace xferkit::detail {
namespace {

std::size_t choose_budget(std::size_t option, const char* variable, std::size_t fallback) {
  return option != 0 ? option : environment_size(variable).value_or(fallback);
}

device_info settle_info(const backend& device, const context_options& options) {
  const device_scope scope(*device.memory);
  const std::size_t host = usable_memory();
  const std::size_t free = device.memory->free_bytes();
  const std::size_t usable = std::min(usable_threads(), team::most_threads);
  const std::size_t asked = options.threads != 0
                                ? options.threads
                                : environment_count("XFERKIT_THREADS").value_or(usable);

  device_info info;
  info.name = device.description.name;
  info.ordinal = device.description.ordinal;
  info.capabilities = device.description.capabilities;
  info.threads = std::clamp<std::size_t>(asked, 1, usable);
  info.budgets.host = choose_budget(options.budgets.host, "XFERKIT_HOST_LIMIT", host / 2);
  info.budgets.pinned = choose_budget(options.budgets.pinned, "XFERKIT_PINNED_LIMIT", host / 4);
  info.budgets.device = choose_budget(options.budgets.device, "XFERKIT_DEVICE_LIMIT", free / 5 * 4);
  info.budgets.managed =
      std::min(choose_budget(options.budgets.managed, "XFERKIT_MANAGED_LIMIT", free / 4), free / 2);
  return info;
}

std::shared_ptr<memory_source> make_source(const backend& device, const device_info& info,
                                           const locality& near) {
  const bool on_gpu = !device.description.is_host();
  memory_source::settings settings;
  settings.register_huge_pages =
      on_gpu && info.capabilities.registration && (huge_pages_available() || near.node);
  settings.node = near.node;
  settings.threads = info.threads;
  settings.managed_limit = info.budgets.managed;
  settings.managed_in_use =
      on_gpu ? managed_in_use_on_gpus() : std::make_shared<std::atomic<std::size_t>>(0);
  return std::make_shared<memory_source>(device.memory, settings);
}

}  // namespace

engine::engine(backend opened, const context_options& options)
    : device(std::move(opened)),
      info(settle_info(device, options)),
      near(locate(device.description.pci_id, allowed_cpus())),
      memory(make_source(device, info, near), info.budgets),
      workers(info.threads, near.cpus),
      runner(device, memory, workers),
      copier(device, runner, workers) {}

device_info engine::available() {
  device_info now = info;
  now.budgets = runner.memory().available();
  return now;
}

}  // namespace xferkit::detail
