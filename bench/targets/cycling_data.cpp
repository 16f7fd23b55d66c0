#include "cycling_data.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "device/cuda/cuda_check.hpp"
#include "util/units.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::targets {
namespace {

using detail::check_cuda;

std::shared_ptr<float> device_floats(std::size_t bytes) {
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, bytes), "cudaMalloc");
  return {static_cast<float*>(data), cudaFree};
}

}  // namespace

any_job map_buffers::job() const {
  return xferkit::job("map", count, in(x, count).split(), out(y, count).split())
      .gpu([](chunk c, const float* from, float* to) {
        workloads::launch_map(c.size, from, to, c.stream);
      });
}

map_buffers next_buffers(std::size_t bytes) {
  constexpr std::size_t total = 2 * detail::gib / sizeof(float);
  static std::vector<float> inputs = [] {
    std::vector<float> values(total);
    for (std::size_t i = 0; i < total; ++i)
      values[i] = static_cast<float>(workloads::random_bits(1, i) >> 40U);
    return values;
  }();
  static std::vector<float> outputs(total);
  static std::size_t used = 0;
  const std::size_t count = bytes / sizeof(float);
  const std::size_t first = used + count <= total ? used : 0;
  used = first + count;
  return {inputs.data() + first, outputs.data() + first, count};
}

plain_map::plain_map(std::size_t bytes)
    : input_(device_floats(bytes)), output_(device_floats(bytes)) {}

void plain_map::operator()(const map_buffers& data) const {
  const std::size_t bytes = data.count * sizeof(float);
  check_cuda(cudaMemcpy(input(), data.x, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  workloads::launch_map(data.count, input(), output(), nullptr);
  check_cuda(cudaMemcpy(data.y, output(), bytes, cudaMemcpyDeviceToHost), "cudaMemcpy");
}

void plain_map::require_same(const map_buffers& data) const {
  std::vector<float> expected(data.count);
  (*this)({data.x, expected.data(), data.count});
  if (!std::equal(expected.begin(), expected.end(), data.y)) {
    throw std::runtime_error("the result differs from that of plain copies");
  }
}

void plain_map::verify(std::size_t bytes,
                       const std::function<void(const map_buffers&)>& run) const {
  const map_buffers data = next_buffers(bytes);
  std::memset(data.y, 0xff, bytes);
  run(data);
  require_same(data);
}

std::shared_ptr<CUstream_st> non_blocking_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return {stream, cudaStreamDestroy};
}

void wait_for(stream_t stream) {
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

}  // namespace xferkit::targets
