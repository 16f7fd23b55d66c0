#pragma once

#include <xferkit/chunk.hpp>
#include <xferkit/device_allocator.hpp>
#include <xferkit/device_info.hpp>
#include <xferkit/plan.hpp>
#include <xferkit/report.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit {

/// A field left at its default comes from the environment variable named beside it, if that is set.
struct context_options {
  /// CUDA's number for the GPU; by default the current one.
  std::optional<int> device;
  /// The most busy threads, the caller's included (`XFERKIT_THREADS`). Never more than the
  /// process's CPUs and its cgroup quota allow.
  std::size_t threads = 0;
  /// `XFERKIT_HOST_LIMIT`, `XFERKIT_PINNED_LIMIT`, `XFERKIT_DEVICE_LIMIT`, `XFERKIT_MANAGED_LIMIT`.
  /// Here 0 stands for the default, and 1 allows none. In a variable, 0 allows none.
  xferkit::budgets budgets;
  /// Where decisions are stored (`XFERKIT_CACHE_DIR`, else the XDG cache folder). Empty: nowhere.
  std::optional<std::string> cache_dir;
  /// A file of exported decisions, which are followed and never changed (`XFERKIT_DECISIONS`).
  std::string frozen_decisions;
  /// Lets `run` try another plan on each call until one has won. Nothing runs twice, so the plans'
  /// results are not compared.
  bool online_tuning = false;
  /// The CPUs that the context's own threads run on (`XFERKIT_CPUS`, such as `0-3,8`). By default,
  /// those that the process was given.
  std::vector<int> cpus = {};
  /// Lends the application's threads for copying, in place of the context's own. It must hand the
  /// task to another thread and return at once; any thread may call it. A task ends soon after the
  /// copying does, and may be started late or never, even after the context's end.
  std::function<void(std::function<void()> task)> thread_pool = nullptr;
  /// Where device memory comes from; by default `cudaMalloc`.
  device_allocator allocator = {};
  /// Whether plans may pin the job's own memory for a run (`XFERKIT_REGISTRATION`). By default only
  /// a plan that you name, force or freeze may. True lets tuning choose one too; false refuses them
  /// all. Other threads' CUDA calls on that memory can fail meanwhile, and unpinning waits for all
  /// work on the card.
  std::optional<bool> allow_registration = {};
};

struct tune_options {
  /// The search paces itself to end within this long, and stops then, give or take one run and the
  /// winner's check. Without it, it aims at 0.6 s, or 40 runs of the best plan if that is longer.
  std::optional<double> budget_seconds;
  /// Time every plan that the policies can reach.
  bool exhaustive = false;
  /// Push the job's data out of the CPU's and the GPU's caches before each sample.
  bool cold_cache = false;
  xferkit::objective objective = objective::time;
  double eds_k = 2;  ///< The k of `objective::eds`; more than 1.
  /// If not empty, only these are timed, beside plain `cudaMemcpy`.
  std::vector<plan> plans;
  /// Told what is being timed, on the caller's thread.
  std::function<void(std::string_view step)> progress;
  /// What your loop does between two runs, such as an OpenMP region or a pause. It is called before
  /// each sample, on the caller's thread, and is not timed. It may write new values to the inputs,
  /// but must not move a buffer, change offsets or indices, or call the context.
  std::function<void()> between_runs = nullptr;
  /// Whose calls the report's notes and advice name. The bindings set it.
  xferkit::language language = language::cpp;
};

/// Makes a run wait for the work queued so far on a stream.
struct after {
  stream_t stream = nullptr;
};

}  // namespace xferkit
