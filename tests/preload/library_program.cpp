// Copies 256 MiB through CCCL and RMM, which use the batch call even for one copy. It checks the
// bytes, and prints the seconds as runtime_program does.

#include <algorithm>
#include <cuda/algorithm>
#include <cuda/std/span>
#include <numeric>
#include <rmm/cuda_stream.hpp>
#include <rmm/device_buffer.hpp>
#include <vector>

#include "runtime_program.hpp"

int main() {
  using namespace runtime_program;
  std::vector<unsigned> sent(256 * mib / sizeof(unsigned));
  std::iota(sent.begin(), sent.end(), 1);
  std::vector<unsigned> back(sent.size());
  const rmm::cuda_stream owner;
  const cuda::stream_ref stream(owner.value());
  const auto timed = [&](auto copy) {
    return seconds_of([&] {
      copy();
      owner.synchronize();
    });
  };

  rmm::device_buffer buffer;
  print_median("device_buffer", 5, [&] {
    buffer = {};
    return timed([&] { buffer = rmm::device_buffer(sent.data(), 256 * mib, stream); });
  });
  const cuda::std::span on_device(static_cast<unsigned*>(buffer.data()), sent.size());
  print_median("copy_bytes_down", 5,
               [&] { return timed([&] { cuda::copy_bytes(stream, on_device, back); }); });
  if (back != sent) return 1;

  std::ranges::reverse(sent);
  print_median("copy_bytes_up", 5,
               [&] { return timed([&] { cuda::copy_bytes(stream, sent, on_device); }); });
  must(cudaMemcpy(back.data(), on_device.data(), 256 * mib, cudaMemcpyDeviceToHost));
  return back != sent ? 1 : 0;
}
