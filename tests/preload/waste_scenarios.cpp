// Programs for `--analyse`.

#include "reused_array.hpp"

namespace driver_program {
namespace {

void wasteful() {
  std::vector<char> table = random_bytes(mib, 1);
  const CUdeviceptr device = allocate(mib);
  for (int i = 0; i < 4; ++i) copy("cuMemcpyHtoD", device, table.data(), mib);
  copy("cuMemcpyDtoH", table.data(), device, mib);
  for (std::size_t i = 0; i < 500; ++i) copy("cuMemcpyHtoD", device + 64 * i, table.data(), 64UL);
  for (std::size_t i = 1; i < 500; ++i) copy("cuMemcpyDtoH", table.data(), device, i);
}

void thrifty() {
  const CUdeviceptr device = allocate(mib);
  for (unsigned char round = 0; round < 4; ++round) {
    std::vector<char> table = random_bytes(mib, 1);
    copy("cuMemcpyHtoD", device, table.data(), mib);
    copy("cuMemcpyHtoD", device + 100, "patch", 5UL);
    copy("cuMemcpyHtoD", device, table.data(), mib);
    call("cuMemsetD8Async", device, round, 64UL, CUstream{});
    copy("cuMemcpyDtoH", table.data(), device, mib);
  }
}

// A kernel lies between the small copies, so they cannot be merged.
void converging() {
  const CUdeviceptr device = allocate(mib);
  const CUhostFn kernel = [](void*) {};
  for (int step = 0, residual = 0; step < 500; ++step) {
    call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, CUstream{}, nullptr, nullptr);
    copy("cuMemcpyDtoH", &residual, device, sizeof residual);
  }
}

// These calls return at once.
void queued_waste() {
  constexpr std::size_t large = 16 * mib;
  char* const pinned = map_pages(large);
  call("cuMemHostRegister_v2", pinned, large, 0U);
  const CUdeviceptr device = allocate(large);
  for (int i = 0; i < 5; ++i) {
    copy("cuMemcpyHtoDAsync", device, pinned, large, CUstream{});
    call("cuCtxSynchronize");
  }
}

void managed() {
  CUdeviceptr address = 0;
  call("cuMemAllocManaged", &address, mib, unsigned{CU_MEM_ATTACH_GLOBAL});
}

}  // namespace

void add_waste_scenarios(scenario_table& scenarios) {
  scenarios.insert({{"wasteful", wasteful},
                    {"thrifty", thrifty},
                    {"converging", converging},
                    {"queued_waste", queued_waste},
                    {"managed", managed}});
}

}  // namespace driver_program
