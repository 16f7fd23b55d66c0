// What the library takes from the machine: time to pin, CPU while idle, and memory over many runs.

#include <xferkit/error.hpp>
#include <xferkit/memory.hpp>

#include <unistd.h>

#include <chrono>
#include <ctime>
#include <fstream>
#include <random>
#include <stdexcept>
#include <thread>

#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::targets {
namespace {

constexpr std::size_t pinning_bytes = detail::gib;

void require_pinned(const void* data) {
  for (const std::size_t offset : {std::size_t{0}, pinning_bytes - 1}) {
    cudaPointerAttributes found{};
    detail::check_cuda(cudaPointerGetAttributes(&found, static_cast<const char*>(data) + offset),
                       "cudaPointerGetAttributes");
    if (found.type != cudaMemoryTypeHost) throw std::runtime_error("the memory is not pinned");
  }
}

figures measure_pinning(const setup& /*chosen*/, scoreboard& board) {
  // A block this large is never pooled, so every turn pins anew.
  const turn by_xferkit = [] {
    pinned_allocator<std::byte> allocator;
    std::byte* data = nullptr;
    const double seconds = seconds_of([&] { data = allocator.allocate(pinning_bytes); });
    require_pinned(data);
    allocator.deallocate(data, pinning_bytes);
    return seconds;
  };
  const turn by_cuda = [] {
    void* data = nullptr;
    const double seconds = seconds_of([&] {
      detail::check_cuda(cudaHostAlloc(&data, pinning_bytes, cudaHostAllocDefault),
                         "cudaHostAlloc");
    });
    require_pinned(data);
    detail::check_cuda(cudaFreeHost(data), "cudaFreeHost");
    return seconds;
  };
  const auto seconds = interleave({by_xferkit, by_cuda}, 3, 0);
  const double speedup = seconds[1] / seconds[0];
  board.add({"pinning: speed / cudaHostAlloc's", claim::bound::at_least, 5, "x"}, speedup,
            detail::readable_size(pinning_bytes) + " in " + detail::readable_seconds(seconds[0]));
  return {seconds[0], {{"cudaHostAlloc_us", seconds[1] * 1e6}, {"speedup", speedup}}};
}

constexpr std::chrono::duration<double> idle_window{0.15};

/// Of all the process's threads, once those that were spinning have had time to stop.
double cpu_seconds_while_idle() {
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(idle_window);
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

figures measure_idling(const setup& chosen, scoreboard& board) {
  const turn with_context = [&] {
    context owner = chosen.open();
    const auto map = workloads::map_recipe().make({owner, 16 * detail::mib, memory_kind::pageable});
    // Submitting starts one more thread than running would.
    verify(*map, [&] { owner.submit(map->job()).wait(); });
    return cpu_seconds_while_idle();
  };
  // CUDA's own threads wake now and then, with or without a context.
  const auto seconds = interleave({with_context, cpu_seconds_while_idle}, 3, 0);
  const double share = 100 * (seconds[0] - seconds[1]) / idle_window.count();
  board.add({"idle context: share of one core", claim::bound::at_most, 0.5, "%"}, share);
  return {seconds[0], {{"without_context_us", seconds[1] * 1e6}, {"percent_of_core", share}}};
}

/// In MiB.
struct memory_use {
  double resident = 0;
  double pinned = 0;
  double device_free = 0;
};

memory_use read_memory_use(const context& owner, const setup& chosen) {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
    throw std::runtime_error("cannot read /proc/self/statm");
  }
  std::size_t free = 0;
  std::size_t total = 0;
  if (chosen.on_host) {
    free = host_device{}.capacity - owner.held(memory_kind::device);
  } else {
    detail::check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  }
  const auto in_mib = [](std::size_t bytes) { return static_cast<double>(bytes) / detail::mib; };
  return {in_mib(resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE))),
          in_mib(owner.held(memory_kind::pinned)), in_mib(free)};
}

/// Every workload at several sizes, in both kinds of memory, under every plan that suits it.
class job_mix {
 public:
  job_mix(context& owner, std::size_t largest) : owner_(owner) {
    for (const workloads::recipe& recipe : workloads::available_recipes(owner)) {
      for (const std::size_t bytes : {std::size_t{500}, std::size_t{20'000}, largest}) {
        for (const memory_kind memory : {memory_kind::pageable, memory_kind::pinned}) {
          data_.push_back(recipe.make({owner, bytes, memory}));
        }
      }
    }
  }

  /// Runs everything until it is warm.
  void warm_up() {
    std::vector<plan> plans{plan()};
    for (const char* text : {"pageable", "pinned", "pinned:via=registered", "zero_copy", "managed",
                             "pipelined", "pipelined:chunk=8KiB", "mixed", "hybrid"}) {
      plans.push_back(plan::parse(text));
    }
    for (const auto& data : data_) {
      for (const plan& way : plans) {
        try {
          run({data.get(), way});
          entries_.push_back({data.get(), way});
        } catch (const error& refusal) {
          if (refusal.code() != errc::unsupported) throw;
        }
      }
    }
    // Each entry gets an equal share of the time, or the slowest plans would take nearly all of it.
    std::vector<double> weights;
    weights.reserve(entries_.size());
    for (const entry& each : entries_) weights.push_back(1 / seconds_of([&] { run(each); }));
    pick_ = {weights.begin(), weights.end()};
    verify_all();
  }

  void run_at_random(std::size_t runs) {
    for (std::size_t i = 0; i < runs; ++i) run(entries_[pick_(random_)]);
  }
  void verify_all() {
    for (const entry& each : entries_) verify(*each.data, [&] { run(each); });
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  struct entry {
    workloads::workload* data;
    plan way;  ///< No plan leaves the choice to the context.
  };

  void run(const entry& chosen) {
    const any_job work = chosen.data->job();
    return chosen.way.policy().empty() ? owner_.run(work) : owner_.run(work, chosen.way);
  }

  context& owner_;
  std::vector<std::unique_ptr<workloads::workload>> data_;
  std::vector<entry> entries_;
  std::discrete_distribution<std::size_t> pick_;
  std::mt19937 random_{1};
};

figures measure_soak(const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  job_mix jobs(owner, chosen.on_host ? 40'000 : 300'000);
  const memory_use start = read_memory_use(owner, chosen);
  jobs.warm_up();
  const memory_use warmed = read_memory_use(owner, chosen);
  figures found{seconds_of([&] { jobs.run_at_random(chosen.soak_runs); })};
  const memory_use end = read_memory_use(owner, chosen);
  jobs.verify_all();

  found.label = std::to_string(jobs.size()) + " pairs of a job and a plan";
  const auto score = [&](const std::string& name, double memory_use::*field, double growth,
                         double limit) {
    const bool is_free = field == &memory_use::device_free;
    const std::string counter = is_free ? name + "_free" : name;
    found.counters[counter + "_start_MiB"] = start.*field;
    found.counters[counter + "_warm_MiB"] = warmed.*field;
    found.counters[counter + "_end_MiB"] = end.*field;
    board.add({"soak: growth of " + name + " memory", claim::bound::at_most, limit, " MiB"}, growth,
              std::string(is_free ? "free " : "") + "MiB at start " +
                  detail::fixed_point(start.*field, 1) + ", warm " +
                  detail::fixed_point(warmed.*field, 1) + ", at end " +
                  detail::fixed_point(end.*field, 1));
  };
  // The C library and the driver each hand out memory in steps of about these limits.
  score("resident", &memory_use::resident, end.resident - warmed.resident, 1);
  score("pinned", &memory_use::pinned, end.pinned - warmed.pinned, 0);
  score("device", &memory_use::device_free, warmed.device_free - end.device_free, 2);
  return found;
}

}  // namespace

std::vector<experiment> footprint_experiments(const setup& chosen) {
  std::vector<experiment> all;
  if (!chosen.on_host) all.push_back({"pin/" + detail::exact_size(pinning_bytes), measure_pinning});
  all.push_back({"idle", measure_idling});
  all.push_back({"soak/" + std::to_string(chosen.soak_runs), measure_soak});
  return all;
}

}  // namespace xferkit::targets
