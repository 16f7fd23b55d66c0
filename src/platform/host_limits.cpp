#include "platform/host_limits.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <future>
#include <set>

#include "platform/locality.hpp"
#include "platform/threads.hpp"
#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

/// Folders of this process's cgroup and its parents, in version 2 and in version 1's `controller`.
std::vector<std::string> cgroup_folders(const std::string& root, std::string_view controller) {
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const auto controllers = split(fields[1], ',');
    const bool unified = fields[1].empty();
    if (!unified && std::count(controllers.begin(), controllers.end(), controller) == 0) continue;

    const std::string mount = root + "/sys/fs/cgroup/" + std::string(unified ? "" : controller);
    std::string path = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (; path.find('/') != std::string::npos; path.erase(path.rfind('/'))) {
      folders.push_back(mount + path);
    }
    folders.push_back(mount);
  }
  return folders;
}

/// A file's `index`th word as a positive number. "max" and "-1" mean no limit.
std::optional<std::size_t> read_limit(const std::string& path, std::size_t index = 0) {
  const std::string line = read_line(path).value_or("");
  const auto words = split(line, ' ');
  if (index >= words.size()) return std::nullopt;
  const long long value = std::strtoll(std::string(words[index]).c_str(), nullptr, 10);
  return value > 0 ? std::optional(static_cast<std::size_t>(value)) : std::nullopt;
}

/// The CPUs that the program's OpenMP runtime binds its threads to; none if it does not bind them.
std::vector<int> openmp_cpus() {
  // Asking starts some runtimes up, so they are left alone unless binding was requested.
  const auto variables = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  const auto is_set = [](const char* name) { return environment_text(name).has_value(); };
  if (std::none_of(variables.begin(), variables.end(), is_set)) return {};
  const auto find = [](const char* name) { return ::dlsym(RTLD_DEFAULT, name); };
  const auto places = reinterpret_cast<int (*)()>(find("omp_get_num_places"));
  const auto place_size = reinterpret_cast<int (*)(int)>(find("omp_get_place_num_procs"));
  const auto place_cpus = reinterpret_cast<void (*)(int, int*)>(find("omp_get_place_proc_ids"));
  std::vector<int> cpus;
  for (int place = 0; places != nullptr && place < places(); ++place) {
    const std::size_t known = cpus.size();
    cpus.resize(known + static_cast<std::size_t>(place_size(place)));
    place_cpus(place, cpus.data() + known);
  }
  return cpus;
}

}  // namespace

std::optional<std::string> read_line(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  return line;
}

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // One set holds only 1024 CPUs.
  std::vector<int> cpus;
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cpus;
  for (int cpu = 0; cpu < static_cast<int>(sizeof mask) * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> process_cpus() {
  std::set<int> cpus;
  for (const auto& some : {allowed_cpus(), openmp_cpus()}) {
    cpus.insert(some.begin(), some.end());
  }
  return {cpus.begin(), cpus.end()};
}

std::optional<std::size_t> cpu_quota(const std::string& root) {
  std::optional<std::size_t> tightest;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    auto quota = read_limit(folder + "/cpu.max");
    auto period = read_limit(folder + "/cpu.max", 1);
    if (!quota) {
      quota = read_limit(folder + "/cpu.cfs_quota_us");
      period = read_limit(folder + "/cpu.cfs_period_us");
    }
    if (!quota || !period) continue;
    const std::size_t cpus = std::max<std::size_t>(*quota / *period, 1);
    tightest = std::min(tightest.value_or(cpus), cpus);
  }
  return tightest;
}

std::size_t usable_threads(const std::vector<int>& cpus) {
  const std::size_t allowed = std::max<std::size_t>(cpus.size(), 1);
  return std::min(allowed, cpu_quota().value_or(allowed));
}

std::vector<int> choose_cpus(std::vector<int> named) {
  if (named.empty()) named = parse_variable("XFERKIT_CPUS", parse_cpu_list).value_or(named);
  if (named.empty()) return process_cpus();
  const std::vector<int> granted = std::async(std::launch::async, [&] {
                                     confine_this_thread(named);
                                     return allowed_cpus();
                                   }).get();
  for (const int cpu : named) {
    if (std::count(granted.begin(), granted.end(), cpu) != 0) continue;
    throw error(errc::invalid_argument,
                "CPU " + std::to_string(cpu) +
                    " was named for the context's threads, but the system does not allow it");
  }
  return granted;
}

std::size_t choose_threads(std::size_t asked, const std::vector<int>& cpus) {
  const std::size_t usable = usable_threads(cpus);
  if (asked == 0) asked = environment_count("XFERKIT_THREADS").value_or(usable);
  return std::clamp<std::size_t>(asked, 1, usable);
}

std::size_t usable_memory(const std::string& root) {
  auto bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
               static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      bytes = std::min(bytes, read_limit(folder + file).value_or(bytes));
    }
  }
  return bytes;
}

bool pins_survive_forks() {
  utsname system{};
  ::uname(&system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  const long minor = std::strtol(rest + 1, nullptr, 10);
  const bool is_wsl = lower_case(system.release).find("microsoft") != std::string::npos;
  return std::pair(major, minor) >= std::pair(5L, 9L) && !is_wsl;
}

std::size_t core_cache_bytes() {
  return static_cast<std::size_t>(std::max(::sysconf(_SC_LEVEL2_CACHE_SIZE), 0L));
}

bool huge_pages_available(const std::string& root) {
  const auto mode = read_line(root + "/sys/kernel/mm/transparent_hugepage/enabled");
  return mode && mode->find("[never]") == std::string::npos;
}

}  // namespace xferkit::detail
