// The library beside an application's own threads.

#include <atomic>
#include <ctime>
#include <thread>

#include "cycling_data.hpp"
#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "stall.hpp"
#include "workloads/kernels.hpp"

namespace xferkit::targets {
namespace {

#ifdef _OPENMP
figures measure_after_openmp(const setup& chosen, scoreboard& board) {
  constexpr std::size_t bytes = 16 * detail::mib;
  context owner = chosen.open();
  const plain_map plain(bytes);
  const auto by_xferkit = [&](const map_buffers& data) { owner.run(data.job()); };
  plain.verify(bytes, by_xferkit);

  // The region computes the input, as a solver's step would.
  const auto after_region = [](const std::function<void(const map_buffers&)>& run) -> turn {
    return [run] {
      double seconds = 0;
      for (int step = 0; step < 3; ++step) {
        const map_buffers data = next_buffers(bytes);
#pragma omp parallel for
        for (std::size_t i = 0; i < data.count; ++i)
          data.x[i] = 0.5F * data.x[i] + static_cast<float>(i % 1000);
        seconds = seconds_of([&] { run(data); });
      }
      return seconds;
    };
  };
  const auto seconds = interleave({after_region(by_xferkit), after_region(plain)}, 41, 0);
  board.add({"16 MiB after an OpenMP region: speed-up", claim::bound::at_least, 3.5, "x"},
            seconds[1] / seconds[0]);
  return {seconds[0], {{"cudaMemcpy_us", seconds[1] * 1e6}}};
}
#endif

/// Threads that spin for as long as this lives.
class busy_threads {
 public:
  explicit busy_threads(std::size_t count) {
    while (threads_.size() < count) {
      threads_.emplace_back([this] {
        while (!stopping_.load(std::memory_order_relaxed)) continue;
      });
    }
  }
  busy_threads(const busy_threads&) = delete;
  busy_threads& operator=(const busy_threads&) = delete;
  ~busy_threads() {
    stopping_ = true;
    for (std::thread& each : threads_) each.join();
  }

 private:
  std::atomic<bool> stopping_{false};
  std::vector<std::thread> threads_;
};

// A turn is the mean of many calls, since a median would hide the lost time slices.
figures measure_busy_host(std::size_t load, std::size_t bytes, const setup& chosen,
                          scoreboard& board) {
  context owner = chosen.open();
  const plain_map plain(bytes);
  const auto by_xferkit = [&](const map_buffers& data) { owner.run(data.job()); };
  plain.verify(bytes, by_xferkit);
  const busy_threads others(load * owner.device().threads);
  const std::size_t calls = std::max<std::size_t>(128 * detail::mib / bytes, 8);
  const auto mean_of = [=](const std::function<void(const map_buffers&)>& run) -> turn {
    return [=] {
      return seconds_of([&] {
               for (std::size_t i = 0; i < calls; ++i) run(next_buffers(bytes));
             }) /
             static_cast<double>(calls);
    };
  };
  for (int adapting = 0; adapting < 2; ++adapting) mean_of(by_xferkit)();
  const auto seconds = interleave({mean_of(by_xferkit), mean_of(plain)}, 7, 0);
  board.add({"busy host: time / cudaMemcpy's", claim::bound::at_most, 1.1, "x"},
            seconds[0] / seconds[1],
            std::to_string(load) + " threads a core, " + detail::readable_size(bytes));
  return {seconds[0], {{"cudaMemcpy_us", seconds[1] * 1e6}}};
}

figures measure_long_kernel(const setup& chosen, scoreboard& board) {
  constexpr std::size_t bytes = 16 * detail::mib;
  constexpr double kernel_seconds = 0.3;
  detail::check_cuda(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "cudaSetDeviceFlags");
  const std::shared_ptr<void> restore(nullptr,
                                      [](void*) { cudaSetDeviceFlags(cudaDeviceScheduleAuto); });
  context owner = chosen.open();
  figures found;
  for (const bool split : {true, false}) {
    const auto run = [&](const map_buffers& data) {
      const auto x = in(data.x, data.count);
      const auto y = out(data.y, data.count);
      owner.run(job("slow", data.count, split ? x.split() : x, split ? y.split() : y)
                    .gpu([](chunk c, const float* from, float* to) {
                      stall(c.stream, kernel_seconds * static_cast<double>(c.size) /
                                          static_cast<double>(c.total));
                      workloads::launch_map(c.size, from, to, c.stream);
                    }));
    };
    plain_map(bytes).verify(bytes, run);
    const std::clock_t before = std::clock();
    found.seconds = seconds_of([&] { run(next_buffers(bytes)); });
    const double share =
        100 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / found.seconds;
    board.add({"CPU during a 300 ms kernel, under blocking sync", claim::bound::at_most, 10, "%"},
              share, split ? "in chunks" : "whole");
    found.counters[split ? "chunks_percent" : "whole_percent"] = share;
    if (split) found.counters["chunks_us"] = found.seconds * 1e6;
  }
  return found;
}

}  // namespace

std::vector<experiment> guest_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  std::vector<experiment> all{{"guest/long_kernel", measure_long_kernel}};
  for (const std::size_t load : {2, 3}) {
    for (const std::size_t bytes : {2 * detail::mib, 8 * detail::mib, 32 * detail::mib}) {
      all.push_back({"guest/busy:" + std::to_string(load) + "/" + detail::exact_size(bytes),
                     [=](const setup& given, scoreboard& board) {
                       return measure_busy_host(load, bytes, given, board);
                     }});
    }
  }
#ifdef _OPENMP
  all.push_back({"guest/openmp", measure_after_openmp});
#endif
  return all;
}

}  // namespace xferkit::targets
