#include "plan/calibrate.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "memory/pages.hpp"
#include "platform/trace_range.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

template <class Work>
double fastest_of(int tries, Work work) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int i = 0; i < tries; ++i) {
    const stopwatch clock;
    work();
    fastest = std::min(fastest, clock.seconds());
  }
  return std::max(fastest, 1e-9);
}

/// Two stretches of `bytes` in each kind of memory: one for each direction.
class test_bench {
 public:
  test_bench(engine& machine, std::size_t bytes)
      : machine_(machine),
        queues_(*machine.device.queues),
        bytes_(bytes),
        pinned_(machine.memory.take(memory_kind::pinned, 2 * bytes)),
        device_(machine.memory.take(memory_kind::device, 2 * bytes)),
        pageable_(machine.memory.take(memory_kind::pageable, bytes)) {
    touch_pages(pageable_.get(), bytes, machine.info.threads, machine.workers.cpus());
  }

  machine_rates measure() {
    const drain_on_failure guard(queues_);
    const auto bytes = static_cast<double>(bytes_);
    constexpr int copies = 4;  // Back to back, so that starting and stopping hardly count.
    constexpr int small_copies = 16;
    machine_rates rates;
    rates.up = copies * bytes / fastest_of(3, [&] { move_pinned(copies, bytes_, true, false); });
    rates.down = copies * bytes / fastest_of(3, [&] { move_pinned(copies, bytes_, false, true); });
    rates.duplex = copies * bytes / fastest_of(3, [&] { move_pinned(copies, bytes_, true, true); });
    rates.round_trip_seconds = fastest_of(8, [&] { move_pinned(1, 256, false, true); });
    rates.call_seconds =
        fastest_of(3, [&] { move_pinned(small_copies, 256, true, false); }) / small_copies;

    rates.pageable_up =
        bytes / fastest_of(1, [&] { copy_plainly(device_.get(), pageable_.get()); });
    rates.pageable_down =
        bytes / fastest_of(1, [&] { copy_plainly(pageable_.get(), device_.get()); });
    rates.copy_one_thread =
        bytes / fastest_of(1, [&] { std::memcpy(pinned_.get(), pageable_.get(), bytes_); });
    rates.copy_all_threads =
        bytes / fastest_of(3, [&] {
          machine_.copier.copy_unordered(pinned_.get(), pageable_.get(), bytes_);
        });
    rates.measured = true;
    return rates;
  }

 private:
  void copy_plainly(std::byte* to, const std::byte* from) {
    queues_.copy(queue::compute, to, from, bytes_);
    queues_.synchronize(queue::compute);
  }

  void move_pinned(int copies, std::size_t bytes, bool up, bool down) {
    for (int i = 0; i < copies; ++i) {
      if (up) queues_.copy(queue::upload, device_.get(), pinned_.get(), bytes);
      if (down)
        queues_.copy(queue::download, pinned_.get() + bytes_, device_.get() + bytes_, bytes);
    }
    if (up) queues_.synchronize(queue::upload);
    if (down) queues_.synchronize(queue::download);
  }

  engine& machine_;
  device_queues& queues_;
  std::size_t bytes_;
  allocation pinned_;
  allocation device_;
  allocation pageable_;
};

}  // namespace

machine_rates calibrate(engine& machine) {
  const trace_range traced("calibrate");
  const memory_budget& memory = machine.memory;
  const std::size_t bytes =
      std::min({machine.device.description.is_host() ? 1 * mib : 32 * mib,
                memory.room(memory_kind::pinned) / 2, memory.room(memory_kind::device) / 2,
                memory.room(memory_kind::pageable)});
  if (bytes < 1 * mib) return {};
  try {
    return test_bench(machine, bytes).measure();
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory) throw;
    return {};
  }
}

}  // namespace xferkit::detail
