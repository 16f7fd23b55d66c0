#include "run/engine.hpp"

#include <algorithm>
#include <utility>

#include "memory/pages.hpp"
#include "platform/host_limits.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

std::size_t choose_budget(std::size_t option, const char* variable, std::size_t fallback) {
  return option != 0 ? option : environment_size(variable).value_or(fallback);
}

team_settings settle_team(const context_options& options, const std::vector<int>& cpus,
                          const locality& near, bool blocking_sync) {
  team_settings settings{cpus, near.cpus, options.thread_pool};
  if (blocking_sync) settings.spin_seconds = sleepy.spin_seconds / 2;
  return settings;
}

device_info settle_info(const backend& device, const context_options& options,
                        const std::vector<int>& cpus) {
  const device_scope scope(*device.memory);
  const std::size_t host = usable_memory();
  const std::size_t free = device.memory->free_bytes();

  device_info info;
  info.name = device.description.name;
  info.ordinal = device.description.ordinal;
  info.capabilities = device.description.capabilities;
  info.threads = std::min(choose_threads(options.threads, cpus), team::most_threads);
  info.budgets.host = choose_budget(options.budgets.host, "XFERKIT_HOST_LIMIT", host / 2);
  info.budgets.pinned = choose_budget(options.budgets.pinned, "XFERKIT_PINNED_LIMIT", host / 4);
  info.budgets.device = choose_budget(options.budgets.device, "XFERKIT_DEVICE_LIMIT", free / 5 * 4);
  info.budgets.managed =
      std::min(choose_budget(options.budgets.managed, "XFERKIT_MANAGED_LIMIT", free / 4), free / 2);
  return info;
}

std::shared_ptr<memory_source> make_source(const backend& device, const device_info& info,
                                           const std::vector<int>& cpus, const locality& near) {
  const bool on_gpu = !device.description.is_host();
  memory_source::settings settings;
  if (on_gpu && device.description.capabilities.registration &&
      (huge_pages_available() || near.node)) {
    settings.registers_from = huge_page_bytes;
  }
  settings.cpus = cpus;
  settings.node = near.node;
  settings.threads = info.threads;
  settings.managed_limit = info.budgets.managed;
  settings.managed_in_use =
      on_gpu ? managed_in_use_on_gpus() : std::make_shared<std::atomic<std::size_t>>(0);
  return std::make_shared<memory_source>(device.memory, settings);
}

// Another thread's copy may have retired the run just now. Taking a reference, which a look at the
// count is not, puts what it did before what this thread does.
bool is_idle(const std::shared_ptr<job_run>& run) {
  return run.use_count() == 1 && std::shared_ptr(run).use_count() == 2;
}

}  // namespace

engine::engine(backend opened, const context_options& options)
    : cpus_(choose_cpus(options.cpus)),
      device(std::move(opened)),
      info(settle_info(device, options, cpus_)),
      near(locate(device.description.pci_id, cpus_)),
      memory(make_source(device, info, cpus_, near), info.budgets),
      pool(memory),
      temporaries(device, memory, pool),
      order(*device.queues),
      workers(info.threads, settle_team(options, cpus_, near, device.description.blocking_sync)),
      moves(device.linked(), order, memory, pool, workers),
      copier(device.linked(), order, memory, moves, workers) {
  // The library's own staging memory is registered all the same, since it stays so.
  const std::optional<bool> allowed = options.allow_registration
                                          ? options.allow_registration
                                          : environment_switch("XFERKIT_REGISTRATION");
  may_register = allowed.value_or(false);
  if (!allowed.value_or(true))
    device.description.capabilities.registration = info.capabilities.registration = false;
}

std::size_t engine::held(memory_kind kind) const {
  if (kind == memory_kind::device) return pool.held(kind) + temporaries.held();
  return pool.held(kind) + (kind == memory_kind::pinned ? moves.held() : 0);
}

device_info engine::available() const {
  const auto most = [this](memory_kind kind) { return memory.room(kind) + held(kind); };
  device_info now = info;
  now.capabilities.registration = info.capabilities.registration && may_register;
  now.budgets = {most(memory_kind::pageable), most(memory_kind::pinned), most(memory_kind::device),
                 most(memory_kind::managed)};
  return now;
}

std::size_t engine::room_to_keep() const {
  const std::size_t budget = info.budgets.device;
  const std::size_t for_jobs = std::min(budget / 4, std::max(budget / 16, 32 * mib));
  const std::size_t room = std::min(memory.room(memory_kind::device), device.memory->free_bytes()) +
                           held(memory_kind::device);
  return room - std::min(room, for_jobs);
}

void engine::release_memory(memory_kind kind) noexcept {
  moves.finish_all();
  pool.release_idle(kind);
  if (kind == memory_kind::pinned) moves.release_memory();
  if (kind == memory_kind::device) temporaries.release();
}

void engine::balance_device_memory(std::size_t need) {
  const memory_kind kind = memory_kind::device;
  if (need > memory.room(kind) && need > memory.room(kind) + pool.held(kind)) release_memory(kind);
  temporaries.keep_room_beside(need);
}

std::shared_ptr<job_run> engine::new_run() {
  for (const std::shared_ptr<job_run>& each : runs_) {
    if (!is_idle(each)) continue;
    if (auto job = each->release_job()) ended_jobs_.push_back(std::move(job));
    return each;
  }
  return runs_.emplace_back(std::make_shared<job_run>(*this));
}

std::shared_ptr<job_run> engine::new_run(const bound_job& job) {
  std::shared_ptr<job_run> made = new_run();
  made->assign(job);
  return made;
}

std::vector<std::shared_ptr<const job_data>> engine::release_ended_jobs() {
  for (const std::shared_ptr<job_run>& each : runs_) {
    if (!is_idle(each)) continue;
    if (auto job = each->release_job()) ended_jobs_.push_back(std::move(job));
  }
  return std::exchange(ended_jobs_, {});
}

}  // namespace xferkit::detail
