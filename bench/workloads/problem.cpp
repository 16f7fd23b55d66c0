#include "problem.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "workloads/cublas.hpp"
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

problem stencil_problem(const array_list& arrays) {
  constexpr std::size_t row_bytes = stencil_width * sizeof(float);
  problem made;
  made.items = arrays[0].bytes / row_bytes;
  made.operands = {{arrays[0], use::read, row_bytes}, {arrays[1], use::write, row_bytes}};
  made.operands[0].lookahead_bytes = row_bytes;
  made.launch = [total = made.items](std::size_t begin, std::size_t count, const addresses& at,
                                     cudaStream_t stream) {
    launch_stencil(begin, count, total, as<float>(at[0]), as<float>(at[1]), stream);
  };
  return made;
}

problem spmv_problem(const array_list& arrays) {
  const auto* offsets = as<std::uint64_t>(arrays[2].data);
  problem made;
  made.items = arrays[4].bytes / sizeof(float);
  made.operands = {{arrays[0], use::read, sizeof(float), offsets},
                   {arrays[1], use::read, sizeof(std::uint32_t), offsets},
                   {arrays[2], use::read, sizeof(std::uint64_t)},
                   {arrays[3], use::read},
                   {arrays[4], use::write, sizeof(float)}};
  made.operands[2].lookahead_bytes = sizeof(std::uint64_t);
  made.operands[3].mappable = false;
  made.launch = [offsets](std::size_t begin, std::size_t count, const addresses& at,
                          cudaStream_t stream) {
    launch_spmv(count, offsets[begin], as<float>(at[0]), as<std::uint32_t>(at[1]),
                as<std::uint64_t>(at[2]), as<float>(at[3]), as<float>(at[4]), stream);
  };
  return made;
}

/// All parts add to the same counts, which the first one clears.
template <const binning& Rule>
problem counting_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[0].bytes / sizeof(std::uint32_t);
  made.operands = {{arrays[0], use::read, sizeof(std::uint32_t)}, {arrays[1], use::write}};
  made.operands[1].mappable = false;
  made.launch = [](std::size_t begin, std::size_t count, const addresses& at, cudaStream_t stream) {
    if (begin == 0) check(cudaMemsetAsync(at[1], 0, Rule.bins * sizeof(std::uint64_t), stream));
    launch_histogram(count, Rule, as<std::uint32_t>(at[0]), as<std::uint64_t>(at[1]), stream);
  };
  return made;
}

problem filter_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[0].bytes / sizeof(std::uint32_t);
  made.splits = false;
  made.operands = {{arrays[0], use::read},
                   {arrays[1], use::append, sizeof(std::uint32_t)},
                   {arrays[2], use::total}};
  const auto* x = as<std::uint32_t>(arrays[0].data);
  const auto is_kept = [](std::uint32_t value) { return value < filter_limit; };
  made.operands[1].appended_bytes = std::count_if(x, x + made.items, is_kept) * sizeof *x;
  std::size_t scratch_bytes = 0;
  check(launch_filter(nullptr, scratch_bytes, made.items, nullptr, nullptr, nullptr, nullptr));
  made.launch = [scratch = allocate_device(scratch_bytes), scratch_bytes](
                    std::size_t, std::size_t count, const addresses& at, cudaStream_t stream) {
    std::size_t bytes = scratch_bytes;
    check(launch_filter(scratch.get(), bytes, count, as<std::uint32_t>(at[0]),
                        as<std::uint32_t>(at[1]), as<unsigned long long>(at[2]), stream));
  };
  return made;
}

problem sort_problem(const array_list& arrays) {
  problem made;
  made.items = arrays[0].bytes / sizeof(std::uint32_t);
  made.splits = false;
  made.operands = {{arrays[0], use::read}, {arrays[1], use::write}};
  made.operands[1].mappable = false;
  // Every run asks for the same amount, so only the first, which is not timed, allocates.
  const scratch_lender lend = [block = std::shared_ptr<std::byte>()](std::size_t bytes) mutable {
    if (!block) block = allocate_device(bytes);
    return block.get();
  };
  made.launch = [lend](std::size_t, std::size_t count, const addresses& at, cudaStream_t stream) {
    launch_sort(lend, count, as<std::uint32_t>(at[0]), as<std::uint32_t>(at[1]), stream);
  };
  return made;
}

problem gemm_problem(const array_list& arrays) {
  constexpr std::size_t matrix_bytes = gemm_elements * sizeof(float);
  problem made;
  made.items = arrays[0].bytes / matrix_bytes;
  made.operands = {{arrays[0], use::read, matrix_bytes},
                   {arrays[1], use::read, matrix_bytes},
                   {arrays[2], use::write, matrix_bytes}};
  made.launch = [library = batched_gemm()](std::size_t, std::size_t count, const addresses& at,
                                           cudaStream_t stream) mutable {
    library.launch(count, as<float>(at[0]), as<float>(at[1]), as<float>(at[2]), stream);
  };
  return made;
}

struct problem_maker {
  problem (*make)(const array_list&);
  coverage variants = coverage::full;
};

const std::map<std::string_view, problem_maker> problem_makers{
    {"map", {map_problem}},
    {"saxpy", {saxpy_problem}},
    {"heavy", {heavy_problem}},
    {"gather", {gather_problem}},
    {"reread", {reread_problem}},
    {"sum", {sum_problem}},
    {"stencil", {stencil_problem}},
    {"spmv", {spmv_problem}},
    {"histogram", {counting_problem<histogram_binning>}},
    {"labels", {counting_problem<labels_binning>}},
    {"filter", {filter_problem, coverage::floor_and_naive}},
    {"sort", {sort_problem}},
    {"gemm", {gemm_problem}},
};

}  // namespace

coverage coverage_of(std::string_view workload) {
  const auto found = problem_makers.find(workload);
  return found != problem_makers.end() ? found->second.variants : coverage::none;
}

problem describe(std::string_view workload, const std::vector<host_array>& arrays, bool pinned) {
  problem made = problem_makers.at(workload).make(arrays);
  made.pinned = pinned;
  return made;
}

}  // namespace xferkit::bench
