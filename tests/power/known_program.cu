// Usage: known_program count | time
// `count` launches and copies what known_program.hpp says, and prints how many kernels ran.
// `time` prints the microseconds that a 100 us kernel takes: queued up, and each waited for.

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "known_program.hpp"

namespace {

namespace known = xferkit::test::known;

void require_success(int status, int line = __builtin_LINE()) {
  if (status == 0) return;
  std::fprintf(stderr, "known_program.cu:%d: CUDA error %d\n", line, status);
  std::exit(EXIT_FAILURE);
}

__global__ void tally(int* count) {
  atomicAdd(count, 1);
}

__global__ void spin(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

void launch_directly(int* count, cudaStream_t stream) {
  void* arguments[] = {static_cast<void*>(&count)};
  const auto* kernel = reinterpret_cast<const void*>(tally);
  for (int i = 0; i < known::chevron_launches; ++i) tally<<<1, 1>>>(count);
  for (int i = 0; i < known::per_thread_launches; ++i) {
    tally<<<1, 1, 0, cudaStreamPerThread>>>(count);
  }
  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = dim3(1);
  config.stream = stream;
  for (int i = 0; i < known::extended_launches; ++i) {
    require_success(cudaLaunchKernelEx(&config, tally, count));
  }
  for (int i = 0; i < known::cooperative_launches; ++i) {
    require_success(cudaLaunchCooperativeKernel(kernel, dim3(1), dim3(1), arguments, 0, stream));
  }

  // Loaded by name, so that the program links where there is no driver.
  const auto driver_launch = reinterpret_cast<decltype(&cuLaunchKernel)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
  cudaFunction_t function = nullptr;
  require_success(cudaGetFuncBySymbol(&function, kernel));
  for (int i = 0; i < known::driver_launches; ++i) {
    require_success(driver_launch(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  }

  tally<<<1, 1 << 20>>>(count);  // Too many threads: it fails, and must not be counted.
  if (cudaGetLastError() == cudaSuccess) std::exit(EXIT_FAILURE);
}

void launch_through_graphs(int* count, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  require_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < known::captured_kernels; ++i) tally<<<1, 1, 0, stream>>>(count);
  require_success(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  require_success(cudaGraphInstantiate(&executable, graph, 0));
  require_success(cudaGraphLaunch(executable, stream));

  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t nested = nullptr;
  require_success(cudaGraphCreate(&parent, 0));
  require_success(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph));
  require_success(cudaGraphInstantiate(&nested, parent, 0));
  require_success(cudaGraphDestroy(parent));
  require_success(cudaGraphLaunch(nested, stream));

  std::size_t one = 1;
  require_success(cudaStreamSynchronize(stream));
  require_success(cudaGraphGetRootNodes(graph, &node, &one));
  require_success(cudaGraphNodeSetEnabled(executable, node, 0));
  for (int i = 0; i < 128; ++i) require_success(cudaGraphLaunch(executable, stream));
}

void count_and_copy(cudaStream_t stream) {
  std::vector<char> pageable(known::pageable_upload_bytes);
  void* pinned = nullptr;
  char* device = nullptr;
  require_success(cudaMallocHost(&pinned, known::pinned_upload_bytes));
  require_success(cudaMalloc(&device, pageable.size()));
  std::memset(pinned, 0, known::pinned_upload_bytes);
  require_success(cudaMemcpy(device, pageable.data(), pageable.size(), cudaMemcpyHostToDevice));
  require_success(
      cudaMemcpyAsync(device, pinned, known::pinned_upload_bytes, cudaMemcpyDefault, stream));
  require_success(cudaMemcpy(device + 4096, device, 4096, cudaMemcpyDeviceToDevice));
  require_success(cudaDeviceSynchronize());

  auto* count = reinterpret_cast<int*>(device);
  launch_directly(count, stream);
  launch_through_graphs(count, stream);
  require_success(cudaDeviceSynchronize());

  require_success(
      cudaMemcpy(pageable.data(), device, known::pageable_download_bytes, cudaMemcpyDeviceToHost));
  require_success(cudaMemcpy(pinned, device, known::pinned_download_bytes, cudaMemcpyDeviceToHost));
  std::printf("%d\n", *static_cast<int*>(pinned));
}

/// The median over batches, in microseconds a kernel.
double time_kernels(cudaStream_t stream, long long cycles, int batch, int batches) {
  std::vector<double> times;
  for (int i = 0; i < batches; ++i) {
    const auto start = std::chrono::steady_clock::now();
    for (int j = 0; j < batch; ++j) spin<<<1, 32, 0, stream>>>(cycles);
    require_success(cudaStreamSynchronize(stream));
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    times.push_back(took.count() / batch);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void print_times(cudaStream_t stream) {
  int kilohertz = 0;
  require_success(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  const long long cycles = kilohertz / 10;
  time_kernels(stream, cycles, 500, 1);
  const double queued = time_kernels(stream, cycles, 200, 9);
  std::printf("%.3f %.3f\n", queued, time_kernels(stream, cycles, 1, 2001));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "count" && mode != "time") return 2;
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreate(&stream));
  mode == "count" ? count_and_copy(stream) : print_times(stream);
  return 0;
}
