#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime_program.hpp"

namespace runtime_program {
namespace {

constexpr std::size_t array_bytes = 64 * mib;
constexpr std::size_t array_offset = 16;  // As from `malloc`.

char* map_filled(void* at, char value) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0);
  void* const data = ::mmap(at, array_bytes + mib, PROT_READ | PROT_WRITE, flags, -1, 0);
  return static_cast<char*>(std::memset(data, value, array_bytes + mib));
}

char* map_and_reuse(void* device) {
  char* const memory = map_filled(nullptr, 1);
  for (int i = 0; i < 16; ++i) {
    must(cudaMemcpy(device, memory + array_offset, array_bytes, cudaMemcpyDefault));
  }
  return memory;
}

void print_queries(char* array) {
  cudaPointerAttributes facts{};
  void* mapped = nullptr;
  unsigned flags = 0;
  must(cudaPointerGetAttributes(&facts, array));
  std::printf("%d %d %d %d\n", facts.type, facts.device, facts.devicePointer == array,
              facts.hostPointer == array);
  for (const cudaError_t status : {cudaHostGetDevicePointer(&mapped, array, 0),
                                   cudaHostGetFlags(&flags, array), cudaHostUnregister(array)}) {
    std::printf("%d\n", status);
  }
}

// Each goes another way through the runtime.
void print_copies(char* memory, void* device) {
  const auto print_sum = [](const std::vector<char>& bytes) {
    std::printf("%td\n", std::count(bytes.begin(), bytes.end(), 2));
  };
  cudaArray_t texels = nullptr;
  const cudaChannelFormatDesc format{8, 0, 0, 0, cudaChannelFormatKindUnsigned};
  must(cudaMallocArray(&texels, &format, 4096, 256));
  for (char* const from : {memory, memory + mib, memory + array_bytes - 100}) {
    std::vector<char> back(mib);
    must(cudaMemcpy(back.data(), from, mib, cudaMemcpyHostToHost));
    print_sum(back);
    must(cudaMemcpy(device, from, mib, cudaMemcpyDefault));
    must(cudaMemcpy(back.data(), device, mib, cudaMemcpyDefault));
    print_sum(back);
    must(cudaMemcpy2DToArray(texels, 0, 0, from, 4096, 4096, 256, cudaMemcpyHostToDevice));
    must(cudaMemcpy2DFromArray(back.data(), 4096, texels, 0, 0, 4096, 256, cudaMemcpyDeviceToHost));
    print_sum(back);
  }
}

/// New allocations may get the addresses that the array had.
void print_allocations(void* device) {
  for (int kind = 0; kind < 9; ++kind) {
    void* data = nullptr;
    if (kind % 3 == 0) must(cudaMallocHost(&data, array_bytes / 4));
    if (kind % 3 == 1) must(cudaMalloc(&data, array_bytes / 4));
    if (kind % 3 == 2) must(cudaMallocManaged(&data, array_bytes / 4));
    cudaPointerAttributes facts{};
    must(cudaPointerGetAttributes(&facts, data));
    char last = 0;
    must(cudaMemset(data, kind, array_bytes / 4));
    must(cudaMemcpy(device, data, array_bytes / 4, cudaMemcpyDefault));
    must(cudaMemcpy(&last, device, 1, cudaMemcpyDefault));
    std::printf("%d %d\n", facts.type, last);
  }
}

}  // namespace

void probe_reused_array() {
  // With a stream, and no wait for the whole card, stale pins stay.
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  void* device = nullptr;
  must(cudaMalloc(&device, array_bytes));
  char* memory = map_and_reuse(device);
  print_queries(memory + array_offset);
  print_copies(memory, device);
  map_filled(memory, 2);
  print_queries(memory + array_offset);
  print_copies(memory, device);
  must(cudaHostRegister(memory, mib, cudaHostRegisterDefault));
  print_queries(memory);

  memory = map_and_reuse(device);
  ::munmap(memory, array_bytes + mib);
  print_allocations(device);
}

}  // namespace runtime_program
