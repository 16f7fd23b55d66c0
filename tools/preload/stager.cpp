#include "preload/stager.hpp"

#include <algorithm>
#include <csignal>

#include "memory/pages.hpp"
#include "platform/openmp.hpp"
#include "preload/driver.hpp"
#include "preload/shared_gpu.hpp"
#include "preload/sliced_transfer.hpp"
#include "transfer/mover.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

using detail::mib;

// Pinning a ring costs about what the driver needs for this many bytes.
constexpr std::size_t bytes_worth_a_ring = 16 * mib;

/// Keeps the program's signals from the threads that are started meanwhile.
class signals_blocked {
 public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Never destroyed: threads may copy while the process exits.
struct stager_table {
  detail::process_mark process;
  std::mutex mutex;
  std::map<unsigned long long, std::shared_ptr<stager>> by_context_id;
  std::map<int, shared_gpu> by_ordinal;
};

stager_table& stagers() {
  static auto* const table = new stager_table;
  return *table;
}

/// With room for the headers of a ring that is cut otherwise.
std::size_t largest_ring_bytes(std::size_t pinned_limit) {
  const std::size_t need =
      staged_shape(detail::gib, heading::up, 1, pinned_limit).need[memory_kind::pinned];
  return std::max(need + 64 * detail::kib, detail::huge_page_bytes);
}

}  // namespace

struct stager::engine {
  engine(const detail::backend& device, shared_gpu& shared)
      : gpu(shared),
        ring_bytes(largest_ring_bytes(gpu.pinned_limit)),
        share(gpu, ring_bytes),
        order(*device.queues),
        budget(std::make_shared<detail::memory_source>(
                   device.memory,
                   detail::memory_source::settings{true, gpu.near.node, gpu.helpers.size()}),
               {0, ring_bytes, 0, 0}),
        pool(budget),
        moves(device, order, budget, pool, gpu.helpers) {
    detail::by_kind<std::size_t> need;
    need[memory_kind::pinned] = ring_bytes;
    ring = pool.take(need, {})[memory_kind::pinned];
  }

  shared_gpu& gpu;
  std::size_t ring_bytes;
  pinned_share share;
  detail::stream_order order;
  detail::memory_budget budget;
  detail::block_pool pool;
  detail::mover moves;
  const std::byte* ring = nullptr;
};

void trial::record(double seconds, bool interrupted) const {
  const std::lock_guard lock(owner->choosers_mutex_);
  chooser->record(choice.way, seconds / static_cast<double>(bytes), interrupted);
}

stager::stager() : device_(open_driver_backend(state_)) {}

// Only the stager of a context that has ended is destroyed.
stager::~stager() {
  state_.lost = true;
}

// A reset keeps the context's handle, but changes its id.
std::shared_ptr<stager> stager::of_current_context() {
  stager_table& table = stagers();
  if (table.process.forked()) throw error(errc::unsupported, "a forked child has no CUDA");
  CUcontext context = nullptr;
  unsigned long long id = 0;
  check(driver()->current_context(&context), "cuCtxGetCurrent");
  check(driver()->context_id(context, &id), "cuCtxGetId");

  const std::lock_guard lock(table.mutex);
  auto& known = table.by_context_id;
  if (const auto found = known.find(id); found != known.end()) return found->second;
  for (auto each = known.begin(); each != known.end();) {
    each = each->second->has_ended() ? known.erase(each) : std::next(each);
  }
  return known.emplace(id, std::make_shared<stager>()).first->second;
}

// The handle of a destroyed context must not be used, not even to ask about it.
bool stager::has_ended() const {
  return ready_ && ask_about(engine_->ring).where == pointer_facts::place::pageable;
}

std::optional<route> stager::prepare(std::size_t bytes) {
  if (ready_) return std::nullopt;
  if (bytes_seen_.fetch_add(bytes) + bytes < bytes_worth_a_ring) return route::early;
  const std::unique_lock lock(ring_mutex_, std::try_to_lock);
  if (refused_) return route::no_memory;
  if (!lock) return route::busy;
  try {
    if (!ready_) start();
    return std::nullopt;
  } catch (const std::exception& failure) {
    const auto* own = dynamic_cast<const error*>(&failure);
    if (own != nullptr && own->code() == errc::invalid_argument) {
      detail::warn_once("settings", own->cause() + "; copies are left to the driver");
    }
    refused_ = true;
    return route::no_memory;
  }
}

void stager::start() {
  stager_table& table = stagers();
  std::unique_lock lock(table.mutex);
  shared_gpu& gpu =
      table.by_ordinal.try_emplace(device_.description.ordinal, device_.description.pci_id)
          .first->second;
  lock.unlock();
  const signals_blocked blocked;
  engine_ = std::make_unique<engine>(device_, gpu);
  if (const std::unique_lock idle{gpu.helpers_mutex, std::try_to_lock}) {
    gpu.helpers.employ(detail::usual_staging_threads(detail::gib, gpu.helpers.size()));
  }
  ready_ = true;
}

trial stager::choose(heading way, std::size_t bytes) {
  const std::size_t lent = detail::openmp_team_size();
  const bool has_team = lent > 1 && lent <= engine_->gpu.helpers.size();
  const std::lock_guard lock(choosers_mutex_);
  way_chooser& chooser = choosers_[{way, detail::floor_power_of_two(bytes)}];
  return {shared_from_this(), &chooser, chooser.choose(has_team), bytes};
}

route stager::copy(const copy_call& call, heading way, const trial& chosen) {
  // No longer than the driver might take: the holder's stream may be waiting for this thread.
  constexpr double driver_bytes_a_second = 12e9;
  const auto deadline =
      std::chrono::steady_clock::now() +
      std::chrono::duration<double>(static_cast<double>(chosen.bytes) / driver_bytes_a_second);
  const std::unique_lock ring(ring_mutex_, deadline);
  if (!ring) return route::busy;
  shared_gpu& gpu = engine_->gpu;
  const std::unique_lock threads(gpu.helpers_mutex, deadline);
  if (!threads) return route::busy;

  const detail::stopwatch clock;
  const std::size_t interruptions = gpu.helpers.interruptions();
  sliced_transfer moved(call, way,
                        staged_shape(chosen.bytes, way, gpu.helpers.size(), gpu.pinned_limit));
  if (moved.shape().need[memory_kind::pinned] > engine_->ring_bytes) return route::no_memory;
  state_.call = &call;
  state_.way = way;
  const detail::lease memory = engine_->moves.prepare(moved.shape());
  if (chosen.choice.way == preload::way::openmp_team) {
    gpu.helpers.lead(moved.shape().threads, [&] { engine_->moves.move(moved); });
  } else {
    gpu.helpers.employ(moved.shape().threads);
    engine_->moves.move(moved);
  }
  // The first copy meets new threads and cold memory.
  if (copies_++ != 0) chosen.record(clock.seconds(), gpu.helpers.interruptions() != interruptions);
  return route::staged;
}

}  // namespace xferkit::preload
