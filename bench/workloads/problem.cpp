#include "problem.hpp"

#include <cstdint>
#include <map>

#include "workloads/kernels.hpp"
#include "workspace.hpp"

namespace xferkit::bench {
namespace {

using namespace workloads;
using use = operand::use;
using array_list = std::vector<host_array>;

template <class T>
T* as(std::byte* address) {
  return reinterpret_cast<T*>(address);
}

/// One element of `arrays[0]` gives one of `arrays[1]`.
template <class T, class Launch>
problem elementwise(const array_list& arrays, use result, Launch launch) {
  problem made;
  made.items = arrays[0].bytes / sizeof(T);
  made.operands = {{arrays[0], use::read, sizeof(T)}, {arrays[1], result, sizeof(T)}};
  made.launch = [launch](std::size_t, std::size_t count, const addresses& at, cudaStream_t stream) {
    launch(count, as<T>(at[0]), as<T>(at[1]), stream);
  };
  return made;
}

problem map_problem(const array_list& arrays) {
  return elementwise<float>(arrays, use::write, launch_map);
}

problem saxpy_problem(const array_list& arrays) {
  return elementwise<float>(arrays, use::update,
                            [](std::size_t count, const float* x, float* y, cudaStream_t stream) {
                              launch_saxpy(count, saxpy_factor, x, y, stream);
                            });
}

problem heavy_problem(const array_list& arrays) {
  return elementwise<std::uint16_t>(arrays, use::write, launch_heavy);
}

problem gather_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[1].bytes / sizeof(std::uint64_t);
  made.operands = {{arrays[0], use::read},
                   {arrays[1], use::read, sizeof(std::uint64_t)},
                   {arrays[2], use::write, gather_row_width * sizeof(float)}};
  made.launch = [](std::size_t, std::size_t count, const addresses& at, cudaStream_t stream) {
    launch_gather(count, as<float>(at[0]), as<std::uint64_t>(at[1]), as<float>(at[2]), stream);
  };
  return made;
}

problem reread_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[0].bytes / sizeof(std::uint32_t);
  made.operands = {{arrays[0], use::read}, {arrays[1], use::write, sizeof(std::uint32_t)}};
  made.launch = [total = made.items](std::size_t begin, std::size_t count, const addresses& at,
                                     cudaStream_t stream) {
    launch_reread(begin, count, total, as<std::uint32_t>(at[0]), as<std::uint32_t>(at[1]), stream);
  };
  return made;
}

problem sum_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[0].bytes / sizeof(std::uint32_t);
  made.operands = {{arrays[0], use::read, sizeof(std::uint32_t)}, {arrays[1], use::total}};
  // Enough for the whole job is enough for a part, and parts run one after another.
  std::size_t scratch_bytes = 0;
  check(launch_sum(nullptr, scratch_bytes, made.items, nullptr, nullptr, nullptr));
  made.launch = [scratch = allocate_device(scratch_bytes), scratch_bytes](
                    std::size_t, std::size_t count, const addresses& at, cudaStream_t stream) {
    std::size_t bytes = scratch_bytes;
    check(launch_sum(scratch.get(), bytes, count, as<std::uint32_t>(at[0]),
                     as<std::uint64_t>(at[1]), stream));
  };
  return made;
}

const std::map<std::string_view, problem (*)(const array_list&)> problem_makers{
    {"map", map_problem},       {"saxpy", saxpy_problem},   {"heavy", heavy_problem},
    {"gather", gather_problem}, {"reread", reread_problem}, {"sum", sum_problem},
};

}  // namespace

bool has_baselines(std::string_view workload) {
  return problem_makers.count(workload) != 0;
}

problem describe(std::string_view workload, const std::vector<host_array>& arrays, bool pinned) {
  problem made = problem_makers.at(workload)(arrays);
  made.pinned = pinned;
  return made;
}

}  // namespace xferkit::bench
