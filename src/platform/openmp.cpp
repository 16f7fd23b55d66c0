#include "platform/openmp.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "util/process.hpp"

namespace xferkit::detail {
namespace {

/// GCC's entry points, which LLVM's, Intel's and NVIDIA's runtimes have too.
struct openmp_runtime {
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
  }

  using region = void(void (*)(void*), void*, unsigned threads, unsigned flags);
  region* parallel = find<region>("GOMP_parallel");
  int (*thread_number)() = find<int()>("omp_get_thread_num");
  int (*most_threads)() = find<int()>("omp_get_max_threads");
  int (*level)() = find<int()>("omp_get_level");
  int (*places)() = find<int()>("omp_get_num_places");
  int (*place_size)(int) = find<int(int)>("omp_get_place_num_procs");
  void (*place_cpus)(int, int*) = find<void(int, int*)>("omp_get_place_proc_ids");
};

const openmp_runtime& openmp() {
  static const openmp_runtime found;
  return found;
}

// A child inherits the runtime's record of its team, but not the threads.
const process_mark first_process;

}  // namespace

std::size_t openmp_team_size() {
  const openmp_runtime& runtime = openmp();
  if (runtime.parallel == nullptr || runtime.level == nullptr || first_process.forked()) return 0;
  thread_local const bool is_main_thread = ::syscall(SYS_gettid) == ::getpid();
  if (!is_main_thread || runtime.level() != 0) return 0;
  return static_cast<std::size_t>(runtime.most_threads());
}

// Always the whole team: a runtime ends the threads that a smaller region leaves out.
void run_on_openmp_team(const std::function<void(std::size_t)>& body) {
  const auto enter = [](void* shared) {
    (*static_cast<const std::function<void(std::size_t)>*>(shared))(
        static_cast<std::size_t>(openmp().thread_number()));
  };
  openmp().parallel(enter, const_cast<std::function<void(std::size_t)>*>(&body), 0, 0);
}

std::vector<int> openmp_cpus() {
  // Asking starts some runtimes up, so they are left alone unless binding was requested.
  const auto variables = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  const auto is_set = [](const char* name) { return environment_text(name).has_value(); };
  const openmp_runtime& runtime = openmp();
  std::vector<int> cpus;
  if (runtime.places == nullptr || std::none_of(variables.begin(), variables.end(), is_set)) {
    return cpus;
  }
  for (int place = 0; place < runtime.places(); ++place) {
    const std::size_t known = cpus.size();
    cpus.resize(known + static_cast<std::size_t>(runtime.place_size(place)));
    runtime.place_cpus(place, cpus.data() + known);
  }
  return cpus;
}

}  // namespace xferkit::detail
