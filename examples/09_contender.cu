// Is the library faster than the code that you have? Let that code compete.

#include <stdexcept>

#include "square.cuh"

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void square_by_hand(std::size_t n, const unsigned* x, unsigned* y, unsigned* on_device) {
  check(cudaMemcpy(on_device, x, n * sizeof(unsigned), cudaMemcpyHostToDevice));
  square_kernel<<<blocks_for(n), 256>>>(n, on_device, on_device);
  check(cudaMemcpy(y, on_device, n * sizeof(unsigned), cudaMemcpyDeviceToHost));
}

bool example(xk::context& gpu) {
  const std::vector<unsigned> x = numbers(1 << 22);
  std::vector<unsigned> y(x.size());

  // [contender]
  auto square = square_job(x, y);
  square.contender("by hand", [](xk::chunk c, const unsigned* x, unsigned* y) {
    square_by_hand(c.size, x, y, c.scratch<unsigned>(c.size));  // x and y are host pointers here
  });
  std::cout << gpu.tune(square);  // checks and times it like any other plan
  // [contender]

  gpu.run(square, xk::plan("contender:name=by hand"));
  return are_squares(x, y);
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
