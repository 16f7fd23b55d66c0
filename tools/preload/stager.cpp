#include "preload/stager.hpp"

#include <map>
#include <utility>

#include "device/driver/driver_memory.hpp"
#include "platform/host_limits.hpp"
#include "platform/locality.hpp"

namespace xferkit::preload {

struct shared_gpu {
  static constexpr std::size_t usual_pinned_limit = 128 * detail::mib;

  explicit shared_gpu(const detail::device_description& device)
      : cpus(detail::choose_cpus({})),
        near(detail::locate(device.pci_id, cpus)),
        helpers(detail::choose_threads(0, cpus), {cpus, near.cpus}),
        budget(nullptr,
               {0, detail::environment_size("XFERKIT_PINNED_LIMIT").value_or(usual_pinned_limit)}) {
  }

  std::vector<int> cpus;
  detail::locality near;
  detail::team helpers;
  detail::memory_budget budget;
};

namespace {

/// Never destroyed: threads may copy while the process exits.
struct stager_table {
  detail::process_mark process;
  std::mutex mutex;
  std::map<std::uint64_t, std::shared_ptr<stager>> by_life;
  std::map<CUdevice, shared_gpu> by_device;
};

// Pinned memory is always the library's own pages, registered: their address stays the library's
// when the context ends, so asking the driver about it tells whether that has happened.
std::shared_ptr<detail::memory_source> source_for(std::shared_ptr<detail::device_memory> memory,
                                                  const shared_gpu& gpu) {
  return std::make_shared<detail::memory_source>(
      std::move(memory),
      detail::memory_source::settings{1, gpu.near.node, gpu.helpers.size(), gpu.cpus});
}

}  // namespace

stager::stager(const detail::driver_context& current, detail::device_description device,
               shared_gpu& gpu)
    : context_(std::make_shared<detail::driver_context>(current)),
      description_(std::move(device)),
      memory_(detail::make_driver_memory(context_)),
      link_(context_, description_.blocking_sync),
      order_(link_),
      budget_(source_for(memory_, gpu), gpu.budget),
      pool_(budget_),
      mover_({description_, *memory_, link_}, order_, budget_, pool_, gpu.helpers),
      copier_({description_, *memory_, link_}, order_, budget_, mover_, gpu.helpers) {}

stager::~stager() {
  context_->forget();
}

// A reset keeps the context's handle, but changes its id.
std::shared_ptr<stager> stager::of_current_context() {
  static auto* const table = new stager_table;
  const auto current = table->process.forked() ? std::nullopt : detail::driver_context::current();
  if (!current) return nullptr;

  const std::lock_guard lock(table->mutex);
  auto& known = table->by_life;
  if (const auto found = known.find(current->life()); found != known.end()) return found->second;
  for (auto each = known.begin(); each != known.end();) {
    const bool ended = each->second && each->second->has_ended(current->device());
    each = ended ? known.erase(each) : std::next(each);
  }
  const detail::device_description device = current->describe();
  std::shared_ptr<stager>& made = known[current->life()];
  try {
    shared_gpu& gpu = table->by_device.try_emplace(current->device(), device).first->second;
    made = std::make_shared<stager>(*current, device, gpu);
  } catch (const error& failure) {
    detail::warn_once("settings", failure.cause() + "; copies are left to the driver");
  }
  return made;
}

// The handle of a destroyed context must not be used, not even to ask about it.
bool stager::has_ended(CUdevice asking) const {
  const void* const ring = budget_.source()->any_registered();
  return ring != nullptr && detail::probe_address(ring, asking).kind == memory_kind::pageable;
}

detail::copy_outcome stager::copy(detail::copy_request request) {
  const detail::device_scope scope(*memory_);
  return copier_.copy(std::move(request));
}

}  // namespace xferkit::preload
