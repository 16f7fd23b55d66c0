#pragma once

#include <cstddef>
#include <cstdint>

namespace xferkit::workloads {

inline constexpr unsigned block_threads = 256;

/// One thread for each unit of work. The largest grid covers 2^39 of them, more than fit in memory.
inline unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>((threads + block_threads - 1) / block_threads);
}

__device__ inline std::size_t thread_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// Elements that are loaded or stored by one instruction.
template <class T, int Width = 16 / sizeof(T)>
struct alignas(Width * sizeof(T)) packet {
  static constexpr int width = Width;
  T lane[Width];
};

template <class... T>
bool packet_aligned(const T*... pointers) {
  return (reinterpret_cast<std::uintptr_t>(pointers) | ...) % 16 == 0;
}

/// The first threads take a whole packet each, and the others one of the remaining elements.
template <class T, class Operation>
__global__ void elementwise_kernel(std::size_t packets, std::size_t count, const T* x, T* y,
                                   Operation operation) {
  const auto apply = [&](const auto* source, auto* target) {
    const auto input = *source;
    auto output = *target;  // The compiler drops this load if the operation does not read it.
    operation(input, output);
    *target = output;
  };
  const std::size_t i = thread_index();
  if (i < packets) {
    apply(reinterpret_cast<const packet<T>*>(x) + i, reinterpret_cast<packet<T>*>(y) + i);
  } else if (const std::size_t j = packets * packet<T>::width + (i - packets); j < count) {
    apply(reinterpret_cast<const packet<T, 1>*>(x) + j, reinterpret_cast<packet<T, 1>*>(y) + j);
  }
}

/// Calls `operation(x_packet, y_packet)` on all elements, in packets as wide as alignment allows.
template <class T, class Operation>
void launch_elementwise(std::size_t count, const T* x, T* y, Operation operation,
                        cudaStream_t stream) {
  const std::size_t packets = packet_aligned(x, y) ? count / packet<T>::width : 0;
  const std::size_t threads = packets + (count - packets * packet<T>::width);
  elementwise_kernel<<<blocks_for(threads), block_threads, 0, stream>>>(packets, count, x, y,
                                                                        operation);
}

}  // namespace xferkit::workloads
