// Frames on the application's own streams: one frame's upload overlaps another's kernel and
// download.

#include <algorithm>
#include <array>

#include "square.cuh"

bool example(xk::context& gpu) {
  const unsigned size = 1 << 18;
  std::vector<std::vector<unsigned>> frames(8);
  for (unsigned i = 0; i < frames.size(); ++i) frames[i] = numbers(size, i * size);
  std::vector<std::vector<unsigned>> results = frames;

  // On the host device they stay null, which is the default stream.
  std::array<cudaStream_t, 4> streams{};
  const bool on_gpu = gpu.device().ordinal >= 0;
  for (cudaStream_t& each : streams) {
    if (on_gpu && cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking) != cudaSuccess)
      return false;
  }

  // [frames]
  for (std::size_t i = 0; i < frames.size(); ++i) {
    gpu.run_async(square_job(frames[i], results[i]), streams[i % streams.size()]);
  }
  gpu.synchronize();  // waits for them all, and throws what went wrong
  // [frames]

  std::vector<unsigned> first(size);
  std::vector<unsigned> second(size);
  xk::kept<unsigned> on_device = gpu.keep(first);
  // [copy]
  gpu.copy(frames[0], on_device);  // the source comes first
  gpu.copy(on_device.data(), size, first.data());
  // [copy]

  // [copy_async]
  gpu.copy_async(frames[1], on_device, streams[0]);
  // Kernels on streams[0] see the data here.
  gpu.copy_async(on_device, second, streams[0]);
  gpu.synchronize();
  // [copy_async]

  for (cudaStream_t each : streams) {
    if (on_gpu) cudaStreamDestroy(each);
  }
  return std::equal(frames.begin(), frames.end(), results.begin(), are_squares) &&
         first == frames[0] && second == frames[1];
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
