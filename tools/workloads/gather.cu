#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

template <class Packet>
__global__ void gather_kernel(std::size_t count, const Packet* table, const std::uint64_t* picks,
                              Packet* rows) {
  constexpr std::size_t row_packets = gather_row_width / Packet::width;
  const std::size_t i = thread_index();
  const std::size_t row = i / row_packets;
  if (row < count) rows[i] = table[picks[row] * row_packets + i % row_packets];
}

template <class Packet>
void launch_gather_in(std::size_t count, const float* table, const std::uint64_t* picks,
                      float* rows, cudaStream_t stream) {
  gather_kernel<<<blocks_for(count * gather_row_width / Packet::width), block_threads, 0, stream>>>(
      count, reinterpret_cast<const Packet*>(table), picks, reinterpret_cast<Packet*>(rows));
}

}  // namespace

void launch_gather(std::size_t count, const float* table, const std::uint64_t* picks, float* rows,
                   cudaStream_t stream) {
  if (packet_aligned(table, rows)) {
    launch_gather_in<packet<float>>(count, table, picks, rows, stream);
  } else {
    launch_gather_in<packet<float, 1>>(count, table, picks, rows, stream);
  }
}

}  // namespace xferkit::workloads
